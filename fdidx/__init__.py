"""Rank OpenSearch results by Factual Density."""
