"""From files and dictionaries to an index of our own."""
