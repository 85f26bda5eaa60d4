"""Deleting documents and chunks from an index of our own."""

from collections.abc import Iterable

from fdidx.cluster.client import path
from fdidx.cluster.index_client import IndexClient
from fdidx.records import Json
from fdidx.streams import batched


def by_pmid(index: IndexClient, pmids: Iterable[str]) -> int:
    """Delete the papers that PubMed has withdrawn, with all their chunks. Returns how many there were."""
    deleted = 0
    for some in batched(sorted(pmids), 10_000):
        papers = {"terms": {"pmid": some}}
        deleted += _where(index, {"bool": {"filter": [papers, {"term": {"fd.chunk": 1}}]}})
        index.refresh()
        _where(index, papers)
    return deleted


def surplus_chunks(index: IndexClient, lengths: Iterable[tuple[str, int]]) -> None:
    """Given documents' ids and how many chunks each has now, delete any later ones."""
    for some in batched(lengths, 200):
        surplus = [
            {"bool": {"filter": [{"term": {"fd.parent": parent}}, {"range": {"fd.chunk": {"gt": total}}}]}}
            for parent, total in some
        ]
        _where(index, {"bool": {"should": surplus}})


def _where(index: IndexClient, query: Json) -> int:
    return int(index.cluster.send("POST", path(index.name, "_delete_by_query"), {"query": query})["deleted"])
