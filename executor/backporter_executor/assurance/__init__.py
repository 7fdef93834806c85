"""Judging a backport against upstream's fix, whoever made it."""
