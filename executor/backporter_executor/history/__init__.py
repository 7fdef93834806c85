"""What upstream's history says about a fix: the commits that it needs, and those that mend it."""
