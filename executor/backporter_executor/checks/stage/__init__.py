"""The disposable view of a checkout on which checks run."""
