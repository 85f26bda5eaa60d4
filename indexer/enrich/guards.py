"""The checks that every concrete index must pass before the first write to any."""

import uuid
from collections.abc import Collection

from fdidx.cluster import fd_mapping
from fdidx.cluster.bulk import answers_in, no_new_index
from fdidx.cluster.client import Cluster
from fdidx.cluster.errors import ClusterError, cause
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import ConcreteIndex, Layout
from fdidx.cluster.profile import Versions
from fdidx.cluster.rewrite import read_request, require_room_for_external_versions
from fdidx.cluster.source import values
from fdidx.errors import FdidxError
from fdidx.records import Json

_BLOCKS = ("write", "read_only", "read_only_allow_delete", "metadata")
_DENIED = "security_exception"


def check(index: IndexClient, layout: Layout) -> None:
    """Refuse an index that a write could harm."""
    for concrete in layout.indexes:
        if why := _hazard(concrete) or _lost_vectors(index.cluster, concrete):
            raise FdidxError(f"Nothing was written. {concrete.name} {why}.")
    layout.require_alike("scorer_identity", "embedder", "text_field", "source_field", "owned", "authority", "versions")


def check_fd_mapping(layout: Layout) -> None:
    """Refuse a copy whose `fd` has been given types that cannot be ranked by."""
    for concrete in layout.indexes:
        if field := fd_mapping.misfit(concrete):
            raise FdidxError(
                f"Nothing was written. {concrete.name} maps {field}, which FD* cannot use, and a mapping cannot "
                "change. Copy it again by _reindex, with the script ctx._source.remove('fd'), and enrich the copy."
            )


def check_writable(cluster: Cluster, layout: Layout, names: Collection[str], versions: Versions) -> None:
    """Refuse if one of these concrete indexes would take no write from this user. Nothing is written to find out."""
    for concrete in (each for each in layout.indexes if each.name in names):
        for block in _BLOCKS:
            if concrete.settings.get(f"index.blocks.{block}") == "true":
                raise FdidxError(
                    f"Nothing was written. {concrete.name} has index.blocks.{block} set. Lift it for the run."
                )
        if versions == "external":
            require_room_for_external_versions(concrete)
        if why := _why_denied(cluster, concrete):
            raise FdidxError(
                f"Nothing was written. This user may not update {concrete.name}: {why}. Use a role that may write to "
                "it, with no document- or field-level security or masking."
            )


def has_foreign_fd(source: Json) -> bool:
    """An unmapped `fd` of someone else's shows only in a document."""
    return (source.get("fd") is not None and not own_fd(source)) or any(str(key).startswith("fd.") for key in source)


def own_fd(source: Json) -> Json:
    """Our fields in a document, if it has any."""
    fd = source.get("fd")
    return fd if isinstance(fd, dict) and fd.keys() >= fd_mapping.SIGNS else {}


def _why_denied(cluster: Cluster, index: ConcreteIndex) -> str:
    no_document = {"_index": index.name, "_id": uuid.uuid4().hex, "routing": "any"}
    try:
        answer, _ = answers_in(cluster.send("POST", "/_bulk", read_request(no_document) + no_new_index(index.name)))
    except ClusterError as error:
        if error.kind != _DENIED:
            raise
        return str(error).rstrip(".")
    return cause(answer["error"]) if answer["error"]["type"] == _DENIED else ""


def _hazard(index: ConcreteIndex) -> str | None:
    source = index.mapping.get("_source", {})
    if not source.get("enabled", True) or source.get("includes") or source.get("excludes"):
        return (
            "leaves fields out of _source, so an update would erase them. Load your data into an index with a "
            "whole _source, and enrich that"
        )
    if "fd" in index.fields and not fd_mapping.is_ours(index):
        return "has a field `fd` that is not fdidx's. Reindex with that field renamed"
    if index.settings.get("index.verified_before_close") == "true":
        return "is closed. Open it, or leave it out of the alias"
    if index.settings.get("index.append_only.enabled") == "true":
        return "is append-only, so it takes no updates. Reindex into an ordinary index"
    return None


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
