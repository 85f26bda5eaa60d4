"""What is measured on the whole index after a write: `scale`, the range of Z, and drift."""

import base64

import numpy as np
from numpy.typing import NDArray

from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import DEFAULT_SCALE
from fdidx.cluster.scan import refresh, values
from fdidx.query import stored
from fdidx.records import Json

_SAMPLE = 500
_FEWEST = 10
_PER_DEVIATION = 0.29
_FULL_SPREAD = 0.035


def estimate_scale(vectors: NDArray[np.float32], raws: NDArray[np.float64]) -> float:
    """A unit of Z in cosine, with no labels or embedder.

    The deviation of cosine between random documents is a steady multiple of that within a real query's
    window, and near-duplicates hardly move it. Where documents differ little in density, Z only magnifies
    noise, so the scale shrinks with FD_raw's interquartile range.
    """
    if len(vectors) < _FEWEST:
        return DEFAULT_SCALE
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    cosines = (unit @ unit.T)[np.triu_indices(len(unit), 1)]
    distinct = cosines[cosines < 1 - 0.25 * (1 - np.median(cosines))]
    if distinct.size < _FEWEST:
        return DEFAULT_SCALE
    low, high = np.percentile(raws, [25, 75])
    return float(f"{_PER_DEVIATION * distinct.std() * np.clip((high - low) / _FULL_SPREAD, 0.2, 1):.3g}")


def settle(layout: Layout, *, anew: bool = False) -> str | None:
    """Bring the profile and the stored templates up to date. Returns why the calibration no longer fits."""
    refresh(layout.cluster, layout.name)
    layout = layout.reread()
    profile, z = layout.profile, z_statistics(layout)
    if z["count"] and (anew or z["count"] >= 2 * profile.scale_count):
        changes: Json = {"scale_count": z["count"], "z_ranges": _z_ranges(layout)}
        if profile.vector and not profile.tuned:
            changes["scale"] = estimate_scale(*_sample(layout, profile.vector.name))
        layout = layout.amend(**changes)
    stored.install(layout.cluster, layout.profile)
    return drift(layout, z)


def z_statistics(layout: Layout) -> Json:
    reply = layout.cluster.search(layout.name, {"size": 0, "aggs": {"z": {"extended_stats": {"field": "fd.z"}}}})
    return dict(reply["aggregations"]["z"])


def drift(layout: Layout, z: Json) -> str | None:
    return layout.profile.calibration.drift(z["count"], z["avg"], z["std_deviation"])


def _z_ranges(layout: Layout) -> dict[str, tuple[float, float]]:
    sources = {
        "terms": {"field": "fd.source", "missing": "", "size": 50},
        "aggs": {"z": {"stats": {"field": "fd.z"}}},
    }
    body = {"size": 0, "query": {"exists": {"field": "fd.z"}}, "aggs": {"sources": sources}}
    buckets = layout.cluster.search(layout.name, body)["aggregations"]["sources"]["buckets"]
    return {bucket["key"]: (bucket["z"]["min"], bucket["z"]["max"]) for bucket in buckets}


def _sample(layout: Layout, field: str) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    # Ordering by the text's hash is a random sample that is the same on every run and any number of shards.
    body = {
        "size": _SAMPLE,
        "query": {"bool": {"filter": [{"exists": {"field": "fd.z"}}, {"exists": {"field": field}}]}},
        "sort": [{"fd.hash": {"unmapped_type": "keyword"}}],
        "_source": [field, "fd.raw"],
    }
    sources = [hit["_source"] for hit in layout.cluster.search(layout.name, body)["hits"]["hits"]]
    found = [values(source, field) for source in sources]
    vectors = [np.frombuffer(base64.b64decode(v[0]), "<f4") if isinstance(v[0], str) else v for v in found]
    return np.array(vectors, np.float32), np.array([source["fd"]["raw"] for source in sources])
