"""Rank OpenSearch results by Factual Density."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fdidx.density.claims import Claim as Claim
    from fdidx.density.claims import Scorer as Scorer
    from fdidx.density.claims import TextScore as TextScore
    from fdidx.density.scorers import LlmOptions as LlmOptions
    from fdidx.density.scorers import make_scorer as make_scorer
    from fdidx.embed import Embedder as Embedder
    from fdidx.errors import FdidxError as FdidxError
    from fdidx.index import Index as Index
    from fdidx.indexer.ingest.pubmed import pubmed as pubmed
    from fdidx.indexer.ingest.score import score as score
    from fdidx.indexer.report import Report as Report
    from fdidx.local.server import LocalServer as LocalServer
    from fdidx.query.hits import Hit as Hit
    from fdidx.query.hits import SearchResult as SearchResult
    from fdidx.quoting.context import Context as Context
    from fdidx.quoting.context import context as context

# Loaded on first use, so that `fdidx --help` starts at once.
_MODULES = {
    "Claim": "density.claims",
    "Context": "quoting.context",
    "Embedder": "embed",
    "FdidxError": "errors",
    "Hit": "query.hits",
    "Index": "index",
    "LlmOptions": "density.scorers",
    "LocalServer": "local.server",
    "Report": "indexer.report",
    "Scorer": "density.claims",
    "SearchResult": "query.hits",
    "TextScore": "density.claims",
    "context": "quoting.context",
    "make_scorer": "density.scorers",
    "pubmed": "indexer.ingest.pubmed",
    "score": "indexer.ingest.score",
}

if not TYPE_CHECKING:  # A type checker takes the exports from the imports above.
    __all__ = list(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'fdidx' has no attribute {name!r}")
        return getattr(import_module(f"fdidx.{_MODULES[name]}"), name)
