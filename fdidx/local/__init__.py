"""The managed OpenSearch server."""
