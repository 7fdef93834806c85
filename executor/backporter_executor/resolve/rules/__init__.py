"""The rules that settle conflicts with no model. Each declines where it is not sure."""
