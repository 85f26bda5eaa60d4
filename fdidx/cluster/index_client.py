"""Reading a whole index."""

import uuid
from collections.abc import Iterator
from functools import partial

from fdidx.cluster.client import Cluster, path, patiently
from fdidx.records import Json


def refresh(cluster: Cluster, index: str) -> None:
    cluster.send("POST", path(index, "_refresh"))


def scan(cluster: Cluster, index: str, body: Json, page: int = 1000) -> Iterator[Json]:
    """Every hit, in order of `_seq_no`. A document that is written meanwhile can come twice; none is missed.

    Not a scroll: on OpenSearch 3.5, ending one closes the vector files of an index with derived source, and its
    shards then fail every search. Nor does this hold anything open that could expire.
    """
    preference, last, size = uuid.uuid4().hex, 0, page
    while True:
        query = {"bool": {"filter": [body.get("query", {"match_all": {}}), {"range": {"_seq_no": {"gte": last}}}]}}
        request = body | {"query": query, "sort": ["_seq_no"], "size": size, "track_total_hits": size}
        reply = patiently(partial(cluster.search, index, request, preference=preference))
        hits = reply["hits"]["hits"]
        if len(hits) < size:
            yield from hits
            return
        # Each shard counts for itself, so hits with the last number may go on in the next page. It takes them all.
        last = hits[-1]["sort"][0]
        yield from (hit for hit in hits if hit["sort"][0] < last)
        size = page + reply["_shards"]["total"]


def sample(cluster: Cluster, index: str, fields: list[str], size: int) -> list[Json]:
    """Scored documents in order of their text's hash: at random, but alike on every run and any number of shards."""
    order = {"fd.hash": {"unmapped_type": "keyword"}}
    body = {"size": size, "query": {"exists": {"field": "fd.z"}}, "sort": [order], "_source": fields}
    return list(cluster.search(index, body)["hits"]["hits"])


def values(source: object, field: str) -> list[object]:
    """A field's values in a `_source`, where a dotted name may be objects, lists or a literal key."""
    if isinstance(source, list):
        return [value for item in source for value in values(item, field)]
    if not field:
        return [] if source is None else [source]
    if not isinstance(source, dict):
        return []
    return [
        value
        for key, item in source.items()
        if key == field or field.startswith(key + ".")
        for value in values(item, field[len(key) + 1 :])
    ]


def text_of(source: Json, field: str | None) -> str:
    return "\n".join(map(str, values(source, field))) if field else ""
