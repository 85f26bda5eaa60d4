"""What is measured on the whole index after a write: `scale`, the range of Z, and drift."""

import base64
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fdidx.cluster.fd_mapping import exact_name
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import DEFAULT_DEVIATION, FORMAT, SCALE_PER_DEVIATION, Profile, ProfileChanges
from fdidx.cluster.source import values
from fdidx.cluster.store import ProfileStore
from fdidx.indexer.contrast import measure_contrast
from fdidx.query import stored

_SAMPLE = 1000
_FEWEST = 10


class ZStatistics(NamedTuple):
    documents: int
    mean: float
    deviation: float


def cosine_deviation(vectors: NDArray[np.float32]) -> float:
    """How far an embedder's cosines differ, with no labels or embedder.

    The deviation of cosine between random documents is a steady multiple of that within a real query's
    window. Unlike the deviation among a document's neighbours, near-duplicates hardly move it.
    """
    if len(vectors) < _FEWEST:
        return DEFAULT_DEVIATION
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    cosines = (unit @ unit.T)[np.triu_indices(len(unit), 1)]
    distinct = cosines[cosines < 1 - 0.25 * (1 - np.median(cosines))]
    return round(float(distinct.std()), 6) if distinct.size >= _FEWEST else DEFAULT_DEVIATION


def measure_index(index: IndexClient, *, anew: bool = False) -> str | None:
    """Bring the profile and the stored templates up to date. Returns why the calibration no longer fits."""
    index.refresh()
    layout = ProfileStore(index).update()  # A copy gets names of its own.
    profile = layout.profile
    z = z_statistics(index, profile)
    if z.documents and (anew or z.documents >= 2 * profile.scale_count):
        contrast = measure_contrast(index, layout)
        changes = ProfileChanges(scale_count=z.documents, z_ranges=_z_ranges(index, layout), contrast=contrast)
        if profile.vector:
            changes["deviation"] = cosine_deviation(_vectors(index, layout, profile.vector.name))
        if profile.vector and not profile.tuned:
            changes["scale"] = float(f"{SCALE_PER_DEVIATION * changes['deviation'] * contrast:.3g}")
        layout = ProfileStore(index).update(**changes)
    may_have_chunks = profile.owned and profile.format == FORMAT
    if may_have_chunks and profile.has_chunks != index.has_any({"term": {"fd.chunk": 2}}):
        layout = ProfileStore(index).update(has_chunks=not profile.has_chunks)
    stored.install(index.cluster, layout)
    return layout.profile.calibration.drift(*z)


def z_statistics(index: IndexClient, profile: Profile) -> ZStatistics:
    body = {"size": 0, "query": profile.scored_documents, "aggs": {"z": {"extended_stats": {"field": "fd.z"}}}}
    found = index.search(body, preference="_primary")["aggregations"]["z"]
    return ZStatistics(found["count"], found["avg"], found["std_deviation"])


def _z_ranges(index: IndexClient, layout: Layout) -> dict[str, tuple[float, float]]:
    """The lowest and highest Z of each tier, given or inferred. "" is for documents with neither."""
    by_inferred = {
        "terms": {"field": exact_name(layout, "fd.inferred_source"), "missing": ""},
        "aggs": {"z": {"stats": {"field": "fd.z"}}},
    }
    by_given = {
        "terms": {"field": exact_name(layout, "fd.source"), "missing": "", "size": 50},
        "aggs": {"inferred": by_inferred},
    }
    body = {"size": 0, "query": layout.profile.scored_documents, "aggs": {"given": by_given}}
    ends: dict[str, list[float]] = defaultdict(list)
    for given in index.search(body, preference="_primary")["aggregations"]["given"]["buckets"]:
        for inferred in given["inferred"]["buckets"]:
            ends[given["key"] or inferred["key"]] += [inferred["z"]["min"], inferred["z"]["max"]]
    return {tier: (min(own), max(own)) for tier, own in ends.items()}


def _vectors(index: IndexClient, layout: Layout, field: str) -> NDArray[np.float32]:
    """A sample's vectors. Without the k-NN plugin they are stored packed."""
    found = filter(None, (values(source, field) for source in index.sample(layout, [field], _SAMPLE)))
    vectors = [np.frombuffer(base64.b64decode(v[0]), "<f4") if isinstance(v[0], str) else v for v in found]
    return np.array(vectors, np.float32)
