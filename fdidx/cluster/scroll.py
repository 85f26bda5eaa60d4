"""Reading a whole index."""

from collections.abc import Iterator
from contextlib import suppress

from fdidx.cluster.connection import Cluster, ClusterError, path, whole
from fdidx.records import Json


def refresh(cluster: Cluster, index: str) -> None:
    cluster.send("POST", path(index, "_refresh"))


def scan(cluster: Cluster, index: str, body: Json) -> Iterator[Json]:
    """Every hit of one snapshot. A scroll, since point-in-time paging by `_doc` drops documents."""
    page = cluster.search(index, {"size": 500, "sort": ["_doc"], **body}, scroll="5m")
    try:
        while page["hits"]["hits"]:
            yield from page["hits"]["hits"]
            following = {"scroll": "5m", "scroll_id": page["_scroll_id"]}
            page = whole(cluster.send("POST", "/_search/scroll", following))
    finally:
        with suppress(ClusterError, KeyError):
            cluster.send("DELETE", "/_search/scroll", {"scroll_id": page["_scroll_id"]})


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
