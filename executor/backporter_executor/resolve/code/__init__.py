"""Source files cut into units that no layout changes, matched, and written back in style."""
