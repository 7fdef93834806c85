"""The executor: it holds the source, enforces scope, runs checks and gives the verdict."""
