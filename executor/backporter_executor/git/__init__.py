"""Git plumbing that takes no hook, filter or setting from the repositories it reads."""
