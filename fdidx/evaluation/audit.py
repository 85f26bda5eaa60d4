"""Checks on the density signal itself."""

import sys
from array import array
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fdidx.cluster.fd_mapping import exact_name
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.source import text_of
from fdidx.density.claims import Scorer, Usage
from fdidx.errors import FdidxError
from fdidx.evaluation.queries import File
from fdidx.extras import require_extra
from fdidx.query.hits import claims_of
from fdidx.records import Json

MIN_DEVIATION = 0.10
DEFAULT_SAMPLE = 100
_CLAIM_SAMPLE = 500
_MOST_GROUPS = 50


@dataclass(frozen=True)
class Group:
    documents: int
    tokens: float
    raw: float
    z: float


@dataclass(frozen=True)
class Correlation:
    value: float
    p_value: float


@dataclass(frozen=True)
class Agreement:
    scorer: str
    documents: int
    unscored: int
    spearman: Correlation | None
    kendall: Correlation | None
    usage: Usage | None


@dataclass(frozen=True)
class DensityAudit:
    documents: int
    by_source: dict[str, Group]
    by_bin: dict[str, Group]
    prob_fact_deviation: float | None
    """Over a sample's claims. None where a model scored the index and its claims were not stored."""
    prob_fact_varies: bool | None
    length_with_raw: Correlation | None
    length_with_z: Correlation | None
    agreement: Agreement | None
    points: NDArray[np.float64] = field(repr=False)
    """Each document's token count, FD_raw and Z."""

    def write_plot(self, file: File) -> None:
        """Draw density against length, as .png, .svg or .pdf."""
        from fdidx.evaluation.charts import length_chart

        try:
            length_chart(self.points).savefig(Path(file), dpi=110)
        except ValueError:
            raise FdidxError(f"Cannot draw {file}. End its name in .png, .svg or .pdf.") from None


class _Sampled(NamedTuple):
    text: str
    fd: Json


def audit(index: IndexClient, other: Scorer | None, sample: int) -> DensityAudit:
    """Measure density by source, bin and length, and compare `other`'s scores on a sample."""
    require_extra("eval", "The audit")
    if not 3 <= sample <= 10_000:
        raise FdidxError("`sample` must be from 3 to 10,000.")
    if other is None and sample != DEFAULT_SAMPLE:
        raise FdidxError("`sample` applies only with `compare`.")
    layout = index.layout()
    profile = layout.profile
    points, sources, bins = _read_figures(index, layout)
    if not points.size:
        raise FdidxError(f"No document in {index.name} is scored. Run `status()` to see why.")
    tokens, raw, z = points.T
    found = index.sample(layout, [profile.text_field, "fd"], max(_CLAIM_SAMPLE, sample))
    sampled = [_Sampled(text_of(source, profile.text_field), source["fd"]) for source in found]
    prob_facts = [claim.prob_fact for text, fd in sampled for claim in claims_of(fd, text) or ()]
    deviation = float(np.std(prob_facts)) if prob_facts else None
    return DensityAudit(
        documents=len(points),
        by_source=dict(sorted(_groups(points, sources).items(), key=lambda item: -item[1].z)),
        by_bin=dict(sorted(_groups(points, bins).items(), key=lambda item: item[1].tokens)),
        prob_fact_deviation=deviation,
        prob_fact_varies=None if deviation is None else deviation >= MIN_DEVIATION,
        length_with_raw=_correlation("pearsonr", tokens, raw),
        length_with_z=_correlation("pearsonr", tokens, z),
        agreement=_agreement(sampled[:sample], other) if other else None,
        points=points,
    )


def _read_figures(index: IndexClient, layout: Layout) -> tuple[NDArray[np.float64], list[str], list[str]]:
    """Each scored document's token count, FD_raw and Z; its source; and its bin."""
    numbers = ["fd.token_count", "fd.raw", "fd.z"]
    source, bin = exact_name(layout, "fd.source"), exact_name(layout, "fd.bin")
    fields = [*numbers, source, bin]
    body = {"query": layout.profile.scored_documents, "stored_fields": "_none_", "docvalue_fields": fields}
    points, sources, bins = array("d"), [], []
    index.refresh()
    for hit in index.scan(body, 5000):
        found = hit["fields"]
        points.extend(found[name][0] for name in numbers)
        sources.append(sys.intern(found.get(source, ["unknown"])[0]))
        bins.append(sys.intern(found.get(bin, ["unknown"])[0]))
    return np.array(points).reshape(-1, len(numbers)), sources, bins


def _groups(points: NDArray[np.float64], labels: list[str]) -> dict[str, Group]:
    labelled = np.array(labels, dtype=object)
    commonest = Counter(labels).most_common(_MOST_GROUPS)
    return {label: Group(count, *points[labelled == label].mean(axis=0).tolist()) for label, count in commonest}


def _agreement(sampled: list[_Sampled], other: Scorer) -> Agreement:
    scores = other.score(lambda: (each.text for each in sampled))
    pairs = [(each.fd["raw"], score.raw) for each, score in zip(sampled, scores, strict=True) if score.raw is not None]
    ours, theirs = np.array(pairs, dtype=float).reshape(-1, 2).T
    return Agreement(
        scorer=other.name,
        documents=len(pairs),
        unscored=len(sampled) - len(pairs),
        spearman=_correlation("spearmanr", ours, theirs),
        kendall=_correlation("kendalltau", ours, theirs),
        usage=other.usage,
    )


def _correlation(test: str, x: NDArray[np.float64], y: NDArray[np.float64]) -> Correlation | None:
    from scipy import stats

    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return None
    result = getattr(stats, test)(x, y)
    return Correlation(float(result.statistic), float(result.pvalue))
