"""Scoring by a language model."""
