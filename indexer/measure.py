"""What is measured on the whole index after a write: `scale`, the range of Z, and drift."""

import base64

import numpy as np
from numpy.typing import NDArray

from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import DEFAULT_SCALE
from fdidx.cluster.scan import refresh, sample, values
from fdidx.query import stored
from fdidx.records import Json

_SAMPLE = 1000
_FEWEST = 10
_PER_DEVIATION = 0.275
_FULL_SPREAD = 0.031


def estimate_contrast(raws: NDArray[np.float64]) -> float:
    """From 0.25 to 1. Where documents differ little in density, Z only magnifies noise, so FD* should pull less."""
    if len(raws) < _FEWEST:
        return 1.0
    low, high = np.percentile(raws, [25, 75])
    return round(float(np.clip(((high - low) / _FULL_SPREAD) ** 2, 0.25, 1)), 2)


def estimate_scale(vectors: NDArray[np.float32], contrast: float) -> float:
    """A unit of Z in cosine, with no labels or embedder.

    The deviation of cosine between random documents is a steady multiple of that within a real query's
    window. Unlike the deviation among a document's neighbours, near-duplicates hardly move it.
    """
    if len(vectors) < _FEWEST:
        return DEFAULT_SCALE
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    cosines = (unit @ unit.T)[np.triu_indices(len(unit), 1)]
    distinct = cosines[cosines < 1 - 0.25 * (1 - np.median(cosines))]
    return float(f"{_PER_DEVIATION * distinct.std() * contrast:.3g}") if distinct.size >= _FEWEST else DEFAULT_SCALE


def measure_index(layout: Layout, *, anew: bool = False) -> str | None:
    """Bring the profile and the stored templates up to date. Returns why the calibration no longer fits."""
    refresh(layout.cluster, layout.name)
    layout = layout.reread()
    profile, z = layout.profile, z_statistics(layout)
    if z["count"] and (anew or z["count"] >= 2 * profile.scale_count):
        contrast = estimate_contrast(np.array([source["fd"]["raw"] for source in _sample(layout, "fd.raw")]))
        changes: Json = {"scale_count": z["count"], "z_ranges": _z_ranges(layout), "contrast": contrast}
        if profile.vector and not profile.tuned:
            changes["scale"] = estimate_scale(_vectors(layout, profile.vector.name), contrast)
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


def _sample(layout: Layout, field: str) -> list[Json]:
    return [hit["_source"] for hit in sample(layout.cluster, layout.name, [field], _SAMPLE)]


def _vectors(layout: Layout, field: str) -> NDArray[np.float32]:
    found = filter(None, (values(source, field) for source in _sample(layout, field)))
    vectors = [np.frombuffer(base64.b64decode(v[0]), "<f4") if isinstance(v[0], str) else v for v in found]
    return np.array(vectors, np.float32)
