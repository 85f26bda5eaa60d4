"""Fitting `scale` and the authority weights to judgments."""

import hashlib
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fdidx.cluster.layout import Layout
from fdidx.errors import FdidxError
from fdidx.evaluation import statistics
from fdidx.evaluation.evaluate import judged, run_queries
from fdidx.evaluation.queries import Qrels, Query
from fdidx.evaluation.statistics import Difference
from fdidx.extras import require_extra
from fdidx.query import stored
from fdidx.query.hits import SearchResult
from fdidx.query.options import SearchOptions

Floats = NDArray[np.float64]

_FOLDS = 5
_FEWEST_QUERIES = 10
_MOST_SOURCES = 12
_SCALES = np.array([0, 0.125, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4])
_WEIGHTS = np.round(np.arange(0.4, 1.81, 0.1), 1)
_DISCOUNTS = 1 / np.log2(np.arange(2, 12))


@dataclass(frozen=True)
class Tuning:
    """Figures are nDCG@10. `tuned` is cross-validated: no query is ranked with weights fitted on it."""

    queries: int
    scale: float
    authority: dict[str, float]
    cosine: float
    current: float
    tuned: float
    over_cosine: Difference
    over_current: Difference
    helps: bool
    """Whether the interval of the gain over cosine is above 0."""
    applied: bool


@dataclass(frozen=True)
class _Windows:
    """One row a query. `density` is the server's FD*_rescaled at scale 1 with authority off."""

    cosine: Floats
    density: Floats
    source: NDArray[np.intp]
    gain: Floats
    """Each hit's grade over the query's ideal DCG."""

    def ndcg(self, scale: float, weights: Floats) -> Floats:
        order = np.argsort(-(self.cosine + scale * weights[self.source] * self.density), axis=1, kind="stable")
        top = np.take_along_axis(self.gain, order[:, :10], axis=1)
        return np.asarray(top @ _DISCOUNTS[: top.shape[1]])


def tune(layout: Layout, queries: list[Query], qrels: Qrels, window: int, apply: bool) -> Tuning:
    require_extra("eval", "Tuning")
    profile, queries = layout.profile, judged(queries, qrels)
    if len(queries) < _FEWEST_QUERIES:
        raise FdidxError(f"Tuning needs at least {_FEWEST_QUERIES} judged queries; there are {len(queries)}.")
    (run,) = run_queries(layout, queries, [SearchOptions("fd", size=window, window=window, authority=False, scale=1.0)])
    counts = Counter(hit.source for result in run.values() for hit in result if hit.source)
    sources = [source for source, _ in counts.most_common()]
    windows = _windows(run, qrels, sources, window)
    if not windows.gain.any():
        raise FdidxError("No hit is a relevant document. Check that the judgments use this index's ids.")
    now = np.array([*(profile.authority.get(source, 1.0) for source in sources), 1.0])

    dealt = np.argsort([hashlib.sha256(query.id.encode()).hexdigest() for query in queries]).argsort() % _FOLDS
    held_out = np.zeros(len(queries))
    for fold in range(_FOLDS):
        held_out[dealt == fold] = windows.ndcg(*_fit(windows, dealt != fold, profile.scale, now))[dealt == fold]
    scale, weights = _fit(windows, dealt >= 0, profile.scale, now)
    authority = profile.authority | dict(zip(sources[:_MOST_SOURCES], weights.tolist(), strict=False))
    cosine, current = windows.ndcg(0, now), windows.ndcg(profile.scale, now)
    if held_out.mean() < max(cosine.mean(), current.mean()):  # The fit does not generalise: keep what does.
        scale, authority = profile.scale if current.mean() > cosine.mean() else 0.0, profile.authority
    if apply:
        stored.install(layout.cluster, layout.amend(scale=scale, authority=authority, tuned=True).profile)
    gain = statistics.difference(held_out, cosine)
    means = (float(each.mean()) for each in (cosine, current, held_out))
    return Tuning(len(queries), scale, authority, next(means), next(means), next(means), gain,
                  statistics.difference(held_out, current), gain.low > 0, apply)  # fmt: skip


def _windows(run: dict[str, SearchResult], qrels: Qrels, sources: list[str], width: int) -> _Windows:
    shape, numbers = (len(run), width), {source: number for number, source in enumerate(sources)}
    windows = _Windows(np.full(shape, -np.inf), np.zeros(shape), np.full(shape, len(sources)), np.zeros(shape))
    for row, (query, result) in enumerate(run.items()):
        best = np.maximum(sorted(qrels[query].values(), reverse=True)[:10], 0)
        ideal = best @ _DISCOUNTS[: len(best)]
        for column, hit in enumerate(result):
            windows.cosine[row, column], windows.density[row, column] = hit.base_score, hit.fd_rescaled
            windows.source[row, column] = numbers.get(hit.source or "", len(sources))
            windows.gain[row, column] = max(qrels[query].get(hit.id, 0), 0) / ideal
    return windows


def _fit(windows: _Windows, rows: NDArray[np.bool_], start: float, weights: Floats) -> tuple[float, Floats]:
    """Coordinate ascent. A step must gain more than its own standard error, so that noise moves nothing."""
    scale, best = start, windows.ndcg(start, weights)[rows]
    scales = _SCALES * (start or 0.025)
    for _ in range(3):
        for axis in range(-1, min(len(weights) - 1, _MOST_SOURCES)):
            if axis < 0:
                steps = [(float(f"{each:.3g}"), weights) for each in scales]
            else:
                steps = [(scale, np.where(np.arange(len(weights)) == axis, each, weights)) for each in _WEIGHTS]
            gains = np.array([windows.ndcg(*step)[rows] - best for step in steps])
            sure = gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(gains.shape[1])
            if sure.max() > 0:
                (scale, weights), best = steps[sure.argmax()], best + gains[sure.argmax()]
    return scale, weights
