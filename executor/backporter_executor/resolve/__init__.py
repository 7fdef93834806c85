"""Carrying a fix onto a tree with no model: a three-way merge, then rules."""
