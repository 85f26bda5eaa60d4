"""The read path: retrieve, blend, keep one hit for each parent, fetch. `search.py` runs those steps in order."""
