"""Fitting `scale` and the authority weights to judgments."""

import hashlib
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fdidx.cluster.profile import DEFAULT_SCALE, ProfileChanges
from fdidx.cluster.store import ProfileStore
from fdidx.errors import FdidxError
from fdidx.evaluation import statistics
from fdidx.evaluation.evaluate import judged
from fdidx.evaluation.queries import Qrels
from fdidx.evaluation.statistics import Difference
from fdidx.extras import require_extra
from fdidx.query import stored
from fdidx.query.blend import Blend
from fdidx.query.modes import COSINE, MODES, PLAIN, Mode
from fdidx.query.options import SearchOptions
from fdidx.query.queries import Query
from fdidx.query.searcher import Searcher

Floats = NDArray[np.float64]

_FOLDS = 5
_FEWEST_QUERIES = 10
_MOST_SOURCES = 12
_SCALES = np.array([0, 0.125, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4, 6, 8, 12])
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
    modes: dict[Mode, float]
    """Each mode's figure. That of `fd` is `tuned`; the others are with the settings as they were."""
    best_mode: Mode
    mode_saved: bool


@dataclass(frozen=True)
class _Windows:
    """One row a query. `density` is FD*_rescaled at scale 1 with authority off."""

    blend: Blend
    sources: list[str]
    """The commonest first. A hit with no source has the number after the last."""
    cosine: Floats
    density: Floats
    source: NDArray[np.intp]
    gain: Floats
    """Each hit's grade over the query's ideal DCG."""

    def ndcg(self, scale: float, weights: Floats) -> Floats:
        scores = self.blend.score(self.cosine, scale * weights[self.source] * self.density)
        order = np.argsort(-scores, axis=1, kind="stable")
        top = np.take_along_axis(self.gain, order[:, :10], axis=1)
        return np.asarray(top @ _DISCOUNTS[: top.shape[1]])


def tune(searcher: Searcher, queries: list[Query], qrels: Qrels, window: int, apply: bool, save_mode: bool) -> Tuning:
    """Fit the scale and the weights, compare the modes, and save what is asked for."""
    require_extra("eval", "Tuning")
    if save_mode and not apply:
        raise FdidxError("`save_mode` needs `apply`, since the modes are compared with the tuned fd.")
    profile = searcher.layout.profile
    if searcher.index.has_other_scores(profile):
        raise FdidxError("Some documents still have an earlier scorer's figures. Run `enrich()` to the end first.")
    queries = judged(queries, qrels)
    if len(queries) < _FEWEST_QUERIES:
        raise FdidxError(f"Tuning needs at least {_FEWEST_QUERIES} judged queries; there are {len(queries)}.")
    queries = searcher.prepared(queries, MODES)
    windows = _windows(searcher, queries, qrels, window)
    if not windows.gain.any():
        raise FdidxError("No hit is a relevant document. Check that the judgments use this index's ids.")
    present = np.array([*(profile.authority.get(source, 1.0) for source in windows.sources), 1.0])
    cosine = windows.ndcg(0, present)
    current = windows.ndcg(profile.scale, present)
    held_out = _cross_validated(windows, queries, profile.scale, present)

    if held_out.mean() >= max(cosine.mean(), current.mean()):
        scale, weights = _fit(windows, np.ones(len(queries), bool), profile.scale, present)
        authority = profile.authority | dict(zip(windows.sources[:_MOST_SOURCES], weights.tolist(), strict=False))
    else:  # The fit does not generalise: keep what does.
        scale = profile.scale if current.mean() > cosine.mean() else 0.0
        authority = profile.authority
    modes: dict[Mode, float] = {"fd": float(held_out.mean()), "cosine": float(cosine.mean())}
    modes |= {mode: _mean_ndcg(searcher, queries, qrels, mode, window) for mode in MODES if mode not in modes}
    best_mode = max(modes, key=modes.__getitem__)
    if apply:
        changes = ProfileChanges(scale=scale, authority=authority, tuned=True)
        if save_mode:
            changes["mode"] = best_mode
        stored.install(searcher.index.cluster, ProfileStore(searcher.index).update(**changes).profile)
    over_cosine = statistics.difference(held_out, cosine)
    return Tuning(
        queries=len(queries),
        scale=scale,
        authority=authority,
        cosine=float(cosine.mean()),
        current=float(current.mean()),
        tuned=float(held_out.mean()),
        over_cosine=over_cosine,
        over_current=statistics.difference(held_out, current),
        helps=over_cosine.low > 0,
        applied=apply,
        modes=modes,
        best_mode=best_mode,
        mode_saved=save_mode,
    )


def _windows(searcher: Searcher, queries: list[Query], qrels: Qrels, width: int) -> _Windows:
    options = SearchOptions(mode="fd", size=width, window=width, authority=False, scale=1.0)
    run = searcher.search_many(queries, options, with_documents=False)
    counts = Counter(hit.source for result in run.values() for hit in result if hit.source)
    numbers = {source: number for number, (source, _) in enumerate(counts.most_common())}
    shape = len(run), width
    cosine, density, gain = np.full(shape, -np.inf), np.zeros(shape), np.zeros(shape)
    source = np.full(shape, len(numbers))
    for row, (query, result) in enumerate(run.items()):
        best = np.maximum(sorted(qrels[query].values(), reverse=True)[:10], 0)
        ideal = best @ _DISCOUNTS[: len(best)]
        for column, hit in enumerate(result):
            cosine[row, column] = hit.base_score
            density[row, column] = hit.fd_rescaled
            source[row, column] = numbers.get(hit.source or "", len(numbers))
            gain[row, column] = max(qrels[query].get(hit.id, 0), 0) / ideal
    return _Windows(Blend.of(searcher.layout.profile, options, COSINE), list(numbers), cosine, density, source, gain)


def _mean_ndcg(searcher: Searcher, queries: list[Query], qrels: Qrels, mode: Mode, window: int) -> float:
    options = SearchOptions(mode=mode, window=window) if mode in PLAIN else SearchOptions(mode=mode)
    run = searcher.search_many(queries, options, with_documents=False)
    rankings = {query: [hit.id for hit in result] for query, result in run.items()}
    return float(np.mean(list(statistics.per_query(rankings, qrels, ["nDCG@10"])["nDCG@10"].values())))


def _cross_validated(windows: _Windows, queries: list[Query], scale: float, weights: Floats) -> Floats:
    """Each query's nDCG under settings that were fitted without it."""
    shuffled_places = np.argsort([hashlib.sha256(query.id.encode()).hexdigest() for query in queries]).argsort()
    held_out = np.zeros(len(queries))
    for fold in range(_FOLDS):
        in_fold = shuffled_places % _FOLDS == fold
        fitted = _fit(windows, ~in_fold, scale, weights)
        held_out[in_fold] = windows.ndcg(*fitted)[in_fold]
    return held_out


def _fit(windows: _Windows, rows: NDArray[np.bool_], start: float, weights: Floats) -> tuple[float, Floats]:
    """Coordinate ascent. A step must gain more than its own standard error, so that noise moves nothing."""
    scale, best = start, windows.ndcg(start, weights)[rows]
    scales = _SCALES * (start or DEFAULT_SCALE)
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
