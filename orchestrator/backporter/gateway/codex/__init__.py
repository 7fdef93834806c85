"""Launching Codex on the gateway, in a home of its own."""
