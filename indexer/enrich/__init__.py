"""Adding FD* to an index that exists, keeping it current, and taking it out again."""
