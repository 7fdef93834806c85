"""The tools that run in the gateway, as far as its operator allows."""
