"""The tags that the documents of an index of our own should have."""

from collections.abc import Iterable, Iterator

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import FORMAT, Profile
from fdidx.indexer.enrich import labels
from fdidx.indexer.enrich.guards import own_fd
from fdidx.records import Json
from fdidx.streams import batched
from fdidx.tags import tags_of


def with_tags(index: IndexClient, profile: Profile, hits: Iterable[Json]) -> Iterator[tuple[Json, list[str] | None]]:
    """Each hit with its tags, if the index keeps any. A later chunk's come from the first, which has every field."""
    if not profile.owned or profile.format < FORMAT:
        yield from ((hit, None) for hit in hits)
        return
    for some in batched(hits, 1000):
        firsts = [_first_chunk(hit) for hit in some]
        shared = _tags_for_later_chunks(index, profile, {first[1] for first in firsts if first})
        for hit, first in zip(some, firsts, strict=True):
            yield hit, shared[first] if first in shared else tags_of(hit["_source"])


def _first_chunk(hit: Json) -> tuple[str, str] | None:
    """Its index and id, if this is a later one."""
    fd = own_fd(hit["_source"])
    return (hit["_index"], fd["parent"]) if fd.get("chunk", 1) > 1 else None


def _tags_for_later_chunks(index: IndexClient, profile: Profile, ids: set[str]) -> dict[tuple[str, str], list[str]]:
    body = {"query": {"ids": {"values": sorted(ids)}}, "_source": labels.source_filter(profile)}
    firsts = index.scan(body) if ids else ()
    return {(hit["_index"], hit["_id"]): tags_of(hit["_source"], for_later_chunks=True) for hit in firsts}
