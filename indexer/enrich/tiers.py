"""Inferring the tiers of an index's unlabelled documents."""

from collections import defaultdict

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Profile
from fdidx.cluster.source import text_of
from fdidx.density.study_type import WORDS_READ, infer_tier
from fdidx.records import Json
from fdidx.streams import batched


class TierInferrer:
    """A chunk takes its document's tier where the index knows the document. Any other is judged with its title."""

    def __init__(self, index: IndexClient, profile: Profile) -> None:
        self._profile = profile
        self._by_parent = _tiers_of_long_documents(index, profile) if profile.infer_source and profile.owned else {}

    def tier_of(self, source: Json, text: str) -> str | None:
        if not self._profile.infer_source:
            return None
        parent = (source.get("fd") or {}).get("parent")
        if parent in self._by_parent:
            return self._by_parent[parent]
        return infer_tier(text_of(source, self._profile.title_field), text)


def _tiers_of_long_documents(index: IndexClient, profile: Profile) -> dict[str, str | None]:
    """Of each unlabelled document that `ingest` cut up, from its first chunks put together again."""
    second_chunks = {"bool": {"filter": {"term": {"fd.chunk": 2}}, "must_not": {"exists": {"field": "source"}}}}
    titled = (hit["_source"] for hit in index.scan({"query": second_chunks, "_source": ["title", "fd.parent"]}))
    # Any two chunks in a row hold about as many words as one may, or more.
    at_the_start = {"range": {"fd.chunk": {"lte": 3 * WORDS_READ // profile.chunking[1] + 2}}}
    tiers = {}
    for some in batched(titled, 200):
        titles = {source["fd"]["parent"]: source["title"] for source in some}
        query = {"bool": {"filter": [{"terms": {"fd.parent": list(titles)}}, at_the_start]}}
        texts: dict[str, dict[int, str]] = defaultdict(dict)
        for hit in index.scan({"query": query, "_source": ["text", "fd.parent", "fd.chunk"]}):
            fd = hit["_source"]["fd"]
            texts[fd["parent"]][fd["chunk"]] = hit["_source"]["text"]
        for parent, title in titles.items():
            tiers[parent] = infer_tier(title, " ".join(text for _, text in sorted(texts[parent].items())))
    return tiers
