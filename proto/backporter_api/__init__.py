"""The gRPC contract of the executor, and its Python client."""
