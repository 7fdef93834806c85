"""Stubs generated from executor.proto and interpreter.proto by `make stubs`."""
