"""Serving jobs over gRPC."""
