"""Inferring the tiers of an index's unlabelled documents."""

from collections import defaultdict
from collections.abc import Iterator

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Profile
from fdidx.cluster.source import text_of
from fdidx.density.study_type import WORDS_READ, infer_tier, tiers_of_parents
from fdidx.indexer.enrich import labels
from fdidx.records import Json
from fdidx.streams import batched


class TierInferrer:
    """A chunk takes its document's tier where the index knows the document. Any other is judged with its title."""

    def __init__(self, index: IndexClient, profile: Profile) -> None:
        self._profile = profile
        self._by_record = _tiers_of_long_documents(index, profile) if profile.infer_source and profile.owned else {}
        self._by_parent = tiers_of_parents(self._votes(index)) if profile.infer_source and profile.parent_field else {}

    def tier_of(self, source: Json, parent: str | None) -> str | None:
        if not self._profile.infer_source:
            return None
        return self._by_parent[parent] if parent and parent in self._by_parent else self._own_tier(source)

    def _own_tier(self, source: Json) -> str | None:
        record = _fd(source).get("parent")
        if record in self._by_record:
            return self._by_record[record]
        return infer_tier(text_of(source, self._profile.title_field), text_of(source, self._profile.text_field))

    def _votes(self, index: IndexClient) -> Iterator[tuple[str, str | None]]:
        """The parent and the tier of each unlabelled record that has a parent."""
        for hit in index.scan({"_source": labels.source_filter(self._profile)}):
            source = hit["_source"]
            parent = labels.parent(source, self._profile)
            if parent and not labels.given_tier(source, self._profile) and _fd(source).get("chunk", 1) == 1:
                yield parent, self._own_tier(source)


def _fd(source: Json) -> Json:
    """Someone else's `fd` may be anything. The survey refuses it later."""
    fd = source.get("fd")
    return fd if isinstance(fd, dict) else {}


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
