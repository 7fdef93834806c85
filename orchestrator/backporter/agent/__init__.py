"""The model's part of a job: the loop, its budgets and its progress rule."""
