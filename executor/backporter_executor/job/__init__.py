"""One fix, or one ordered series, for one workspace: its state, its rules and its end."""
