"""Measures of a ranking, and how sure a difference is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fdidx.errors import FdidxError
from fdidx.evaluation.queries import Qrels

MEASURES = ("nDCG@10", "R@10", "RR@10")


@dataclass(frozen=True)
class Estimate:
    """A mean over queries, with its 95% bootstrap interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Estimate):
    p_value: float
    """Wilcoxon's paired signed-rank test, two-sided."""
    wins: int
    losses: int


def estimate(values: ArrayLike) -> Estimate:
    sample = np.asarray(values, dtype=float)
    if np.ptp(sample) == 0:
        return Estimate(*[float(sample[0])] * 3)
    from scipy import stats

    interval = stats.bootstrap((sample,), np.mean, n_resamples=2000, batch=200, method="percentile", rng=0)
    return Estimate(float(sample.mean()), *map(float, interval.confidence_interval))


def difference(values: ArrayLike, baseline: ArrayLike) -> Difference:
    from scipy import stats

    # Rounded, so that equal differences tie in the test and do not differ by float error.
    gains = np.round(np.asarray(values, dtype=float) - np.asarray(baseline, dtype=float), 10)
    mean, p_value = estimate(gains), float(stats.wilcoxon(gains).pvalue) if gains.any() else 1.0
    return Difference(mean.mean, mean.low, mean.high, p_value, int((gains > 0).sum()), int((gains < 0).sum()))


def per_query(
    rankings: Mapping[str, Sequence[str]], qrels: Qrels, measures: Sequence[str] = MEASURES
) -> dict[str, dict[str, float]]:
    """Each measure's value for each ranked query. A query with no hits scores 0."""
    import ir_measures

    names = {ir_measures.parse_measure(name): name for name in measures}
    run = {query: {name: -float(rank) for rank, name in enumerate(ids)} for query, ids in rankings.items() if ids}
    values = {name: dict.fromkeys(rankings, 0.0) for name in measures}
    for metric in ir_measures.iter_calc(list(names), {query: qrels[query] for query in rankings}, run):
        values[names[metric.measure]][metric.query_id] = metric.value
    return values


def depth_of(measures: Sequence[str]) -> int:
    """How many hits these measures read."""
    import ir_measures

    try:
        return max(int(ir_measures.parse_measure(name).params.get("cutoff", 100)) for name in measures)
    except (NameError, ValueError, SyntaxError) as error:
        raise FdidxError(f"Cannot read a measure ({error}). Use names such as nDCG@10, R@100 or RR@10.") from None
