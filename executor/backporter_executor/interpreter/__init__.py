"""A service that runs a model's Python programs in the sandbox. It has no workspaces."""
