"""Runs that are driven by CVE metadata: one CVE, a list, or a shard of a list."""
