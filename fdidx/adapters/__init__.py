"""Retrievers and contexts for RAG frameworks."""
