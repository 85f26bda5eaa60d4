"""The checks that every concrete index must pass before the first write to any."""

from fdidx import mappings
from fdidx.cluster.client import Cluster
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import ConcreteIndex, Layout
from fdidx.cluster.source import values
from fdidx.errors import FdidxError
from fdidx.records import Json

_BLOCKS = ("write", "read_only", "read_only_allow_delete", "metadata")


def check(index: IndexClient, layout: Layout) -> None:
    """Refuse an index that an update could harm."""
    for concrete in layout.indexes:
        if cause := _hazard(concrete) or _lost_vectors(index.cluster, concrete):
            raise FdidxError(f"Nothing was written. {concrete.name} {cause}.")
    layout.require_alike("scorer_identity", "embedder", "text_field", "source_field", "owned", "authority")


def stored_fd(hit: Json) -> Json:
    """Our fields in a hit. An unmapped `fd` of someone else's shows only here."""
    source = hit.get("_source", {})
    fd = source.get("fd")
    ours = fd is None or (isinstance(fd, dict) and {"hash", "status", "calibration"} <= fd.keys())
    if not ours or any(key.startswith("fd.") for key in source):
        raise FdidxError(
            f"The document {hit['_id']} in {hit['_index']} has a field `fd` that is not fdidx's. Rename that "
            "field, then run this again."
        )
    return fd or {}


def _hazard(index: ConcreteIndex) -> str | None:
    source = index.mapping.get("_source", {})
    if not source.get("enabled", True) or source.get("includes") or source.get("excludes"):
        return (
            "leaves fields out of _source, so an update would erase them. Load your data into an index with a "
            "whole _source, and enrich that"
        )
    if "fd" in index.fields and not _is_ours(index):
        return "has a field `fd` that is not fdidx's. Reindex with that field renamed"
    for block in _BLOCKS:
        if index.settings.get(f"index.blocks.{block}") == "true":
            return f"has index.blocks.{block} set. Lift it for the run"
    if index.settings.get("index.verified_before_close") == "true":
        return "is closed. Open it, or leave it out of the alias"
    if index.settings.get("index.append_only.enabled") == "true":
        return "is append-only, so it takes no updates. Reindex into an ordinary index"
    return None


def _is_ours(index: ConcreteIndex) -> bool:
    """Also after uninstall, since OpenSearch cannot drop a mapped field."""
    return bool(index.fields.get("fd.z", {}).get("meta") == mappings.load("fd")["properties"]["z"]["meta"])


def _lost_vectors(cluster: Cluster, index: ConcreteIndex) -> str | None:
    for name, field in index.fields.items():
        if field.get("type") != "knn_vector":
            continue
        query = {"match_all": {}} if field["nested"] else {"exists": {"field": name}}
        reply = cluster.search(index.name, {"size": 20, "query": query, "_source": [name]})
        for hit in reply["hits"]["hits"]:
            found = values(hit["_source"], name)
            is_placeholder = found and all(value == 1 for value in found) and len(found) != field.get("dimension")
            is_absent = not found and not field["nested"]
            if is_placeholder or is_absent:
                return (
                    f"does not return the vectors of {name} in _source, so an update would destroy them. Load "
                    "your data into an index with index.knn.derived_source.enabled: false, and enrich that"
                )
    return None
