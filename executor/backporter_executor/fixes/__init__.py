"""A fix as the executor holds it, whether it came as a commit or as a patch file."""
