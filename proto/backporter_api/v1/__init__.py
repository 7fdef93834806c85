"""Stubs generated from executor.proto by `make stubs`."""
