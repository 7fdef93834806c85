"""Where a job gets its source, and where a finished job is published."""
