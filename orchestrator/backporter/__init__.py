"""The orchestrator: it holds the model conversation and drives an executor."""
