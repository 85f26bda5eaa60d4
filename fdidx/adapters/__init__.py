"""Retrievers for RAG frameworks."""
