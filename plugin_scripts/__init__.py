"""Painless scripts and search templates."""
