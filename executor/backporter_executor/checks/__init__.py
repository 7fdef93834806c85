"""Builds, tests and reproducers, run in the sandbox on a stage."""
