"""Inferring the tiers of an index's unlabelled documents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import tee

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Profile
from fdidx.cluster.source import text_of
from fdidx.density.study_type import WORDS_READ, infer_tier, tier_if_any, tiers_of_parents
from fdidx.indexer.enrich import labels
from fdidx.indexer.enrich.guards import own_fd
from fdidx.indexer.scratch import DiskList
from fdidx.records import Json
from fdidx.streams import batched, on_every_core


def with_tiers(index: IndexClient, profile: Profile, hits: Iterable[Json]) -> Iterator[Json]:
    """The hits, each with an `inferred_tier`. A chunk takes its parent's, so all of a parent's must be among them."""
    judged = _with_own_tiers(profile, hits)
    if profile.infer_source and profile.owned:
        judged = (each for some in batched(judged, 1000) for each in _with_records_tiers(index, profile, some))
    if not (profile.infer_source and profile.parent_field):
        yield from judged
        return
    kept = DiskList(judged)
    by_parent = tiers_of_parents(_votes(kept, profile))
    for hit in kept:
        yield hit | {"inferred_tier": by_parent.get(labels.parent(hit["_source"], profile) or "", hit["inferred_tier"])}


def own_tier(source: Json, profile: Profile) -> str | None:
    """The tier that an unlabelled document's title and text show."""
    return tier_if_any(_to_judge(source, profile))


def _to_judge(source: Json, profile: Profile) -> tuple[str, str] | None:
    """Its title and text, if its tier is to be inferred."""
    if not profile.infer_source or labels.given_tier(source, profile):
        return None
    return text_of(source, profile.title_field), text_of(source, profile.text_field)


def _with_own_tiers(profile: Profile, hits: Iterable[Json]) -> Iterator[Json]:
    ahead, behind = tee(hits)
    tiers = on_every_core(tier_if_any, (_to_judge(hit["_source"], profile) for hit in ahead))
    return (hit | {"inferred_tier": tier} for tier, hit in zip(tiers, behind, strict=True))


def _with_records_tiers(index: IndexClient, profile: Profile, hits: list[Json]) -> Iterator[Json]:
    """The chunks that `ingest` cut take their whole record's tier."""
    records = [own_fd(hit["_source"]).get("parent") for hit in hits]
    by_record = _tiers_of_long_documents(index, profile, records)
    for hit, record in zip(hits, records, strict=True):
        yield hit | {"inferred_tier": by_record.get(record or "", hit["inferred_tier"])}


def _votes(hits: Iterable[Json], profile: Profile) -> Iterator[tuple[str, str | None]]:
    """The parent and the tier of each unlabelled record that has a parent."""
    for hit in hits:
        source = hit["_source"]
        parent = labels.parent(source, profile)
        if parent and not labels.given_tier(source, profile) and own_fd(source).get("chunk", 1) == 1:
            yield parent, hit["inferred_tier"]


def _tiers_of_long_documents(index: IndexClient, profile: Profile, records: list[str | None]) -> dict[str, str | None]:
    """Of those unlabelled records that `ingest` cut up, from their first chunks put together again."""
    theirs = [{"term": {"fd.chunk": 2}}, {"terms": {"fd.parent": list(filter(None, records))}}]
    second_chunks = {"bool": {"filter": theirs, "must_not": {"exists": {"field": "source"}}}}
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
