"""Fitting `scale` and the authority weights to judgments."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fdidx.cluster.profile import DEFAULT_SCALE, ProfileChanges
from fdidx.cluster.store import ProfileStore
from fdidx.errors import FdidxError
from fdidx.evaluation import statistics
from fdidx.evaluation.evaluate import judged, judges_chunks
from fdidx.evaluation.queries import Qrels
from fdidx.evaluation.statistics import Difference
from fdidx.extras import require_extra
from fdidx.query import stored
from fdidx.query.blend import Blend
from fdidx.query.candidates import Candidate, ranking_tier
from fdidx.query.modes import COSINE, MODES, PLAIN, Mode
from fdidx.query.options import SearchOptions
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query
from fdidx.query.search import ranked
from fdidx.query.searcher import Searcher
from fdidx.records import Floats

_FOLDS = 5
_FEWEST_QUERIES = 10
_MOST_SOURCES = 12
_SCALES = np.array([0, 0.125, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4, 6, 8, 12])
_WEIGHTS = np.round(np.arange(0.4, 1.81, 0.1), 1)
_DISCOUNTS = 1 / np.log2(np.arange(2, 12))


@dataclass(frozen=True)
class Tuning:
    """Figures are nDCG@10. `tuned` is that of `scale` and `authority`, cross-validated if they were fitted."""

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
    """The chunks in every query's window, with those of one hit together."""

    blend: Blend
    sources: list[str]
    """The commonest first. A chunk with no source has the number after the last."""
    cosine: Floats
    density: Floats
    """FD*_rescaled at scale 1 with authority off."""
    source: NDArray[np.intp]
    starts: NDArray[np.intp]
    """Where each hit's chunks begin."""
    is_hit: NDArray[np.bool_]
    """A row for each query, and a column for each place in its window."""
    gain: Floats
    """Likewise: each hit's grade over the query's ideal DCG."""

    def ndcg(self, scale: float, weights: Floats) -> Floats:
        by_chunk = self.blend.score(self.cosine, scale * weights[self.source] * self.density)
        scores = np.full(self.is_hit.shape, -np.inf)
        scores[self.is_hit] = np.maximum.reduceat(by_chunk, self.starts)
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
    shared = SearchOptions(window=window, chunks=judges_chunks(searcher, qrels))
    windows = _windows(searcher, queries, qrels, shared)
    if not windows.gain.any():
        raise FdidxError("No hit is a relevant document. Check that the judgments use this index's ids.")
    present = np.array([*(profile.authority.get(source, 1.0) for source in windows.sources), 1.0])
    cosine = windows.ndcg(0, present)
    current = windows.ndcg(profile.scale, present)
    held_out = _cross_validated(windows, queries, profile.scale, present)

    if held_out.mean() >= max(cosine.mean(), current.mean()):
        scale, weights = _fit(windows, np.ones(len(queries), bool), profile.scale, present)
        authority = profile.authority | dict(zip(windows.sources[:_MOST_SOURCES], weights.tolist(), strict=False))
    else:  # The fit does not generalise: keep what does, and report on that.
        scale, held_out = (profile.scale, current) if current.mean() > cosine.mean() else (0.0, cosine)
        authority = profile.authority
    modes: dict[Mode, float] = {"fd": float(held_out.mean()), "cosine": float(cosine.mean())}
    modes |= {mode: _mean_ndcg(searcher, queries, qrels, mode, shared) for mode in MODES if mode not in modes}
    best_mode = max(modes, key=modes.__getitem__)
    if apply:
        changes = ProfileChanges(scale=scale, authority=authority, tuned=True)
        if save_mode:
            changes["mode"] = best_mode
        stored.install(searcher.index.cluster, ProfileStore(searcher.index).update(**changes))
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


def _windows(searcher: Searcher, queries: list[Query], qrels: Qrels, shared: SearchOptions) -> _Windows:
    options = replace(shared, mode="fd", size=shared.window, authority=False, scale=1.0)
    plan = searcher.plan(queries, options, with_documents=False)
    is_hit, gain = np.zeros((len(queries), options.window), bool), np.zeros((len(queries), options.window))
    chunks: list[Candidate] = []
    starts = []
    for row, (query, ranking) in enumerate(searcher.in_batches(ranked, plan, queries).items()):
        best = np.maximum(sorted(qrels[query].values(), reverse=True)[:10], 0)
        ideal = best @ _DISCOUNTS[: len(best)]
        for column, (name, own) in enumerate(_chunks_by_hit(plan, ranking).items()):
            is_hit[row, column] = True
            gain[row, column] = max(qrels[query].get(name, 0), 0) / ideal
            starts.append(len(chunks))
            chunks += own
    tiers = [ranking_tier(chunk.fd) for chunk in chunks]
    numbers = {tier: number for number, (tier, _) in enumerate(Counter(filter(None, tiers)).most_common())}
    return _Windows(
        blend=Blend.of(searcher.layout.profile, options, COSINE),
        sources=list(numbers),
        cosine=np.array([chunk.base_score for chunk in chunks]),
        density=np.array([chunk.fd_rescaled for chunk in chunks]),
        source=np.array([numbers.get(tier or "", len(numbers)) for tier in tiers]),
        starts=np.array(starts),
        is_hit=is_hit,
        gain=gain,
    )


def _chunks_by_hit(plan: SearchPlan, ranking: list[Candidate]) -> dict[str, list[Candidate]]:
    """The first hits that fill a window, by id. Which chunk is a document's best depends on the scale."""
    hits: dict[str, list[Candidate]] = {}
    for chunk in ranking:
        name = chunk.id if plan.options.chunks else chunk.parent
        if name not in hits and len(hits) == plan.options.window:
            break
        hits.setdefault(name, []).append(chunk)
    return hits


def _mean_ndcg(searcher: Searcher, queries: list[Query], qrels: Qrels, mode: Mode, shared: SearchOptions) -> float:
    options = replace(shared, mode=mode) if mode in PLAIN else SearchOptions(mode=mode, chunks=shared.chunks)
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
