"""The Responses API in front of a Chat Completions server, and a launcher for Codex on it."""
