"""Fitting the weights in fdidx/density/weights."""
