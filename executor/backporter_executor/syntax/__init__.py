"""Source files as tokens, statements and definitions, whatever their layout."""
