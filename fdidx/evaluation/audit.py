"""Checks on the density signal itself."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fdidx.cluster import scan
from fdidx.cluster.layout import Layout
from fdidx.density.claims import Scorer, Usage
from fdidx.errors import FdidxError
from fdidx.evaluation.queries import File
from fdidx.extras import require_extra
from fdidx.query.hits import Hit
from fdidx.records import Json

MIN_DEVIATION = 0.10
_CLAIM_SAMPLE = 500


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
        from fdidx.evaluation.charts import length_chart

        try:
            length_chart(self.points).savefig(Path(file), dpi=110)
        except ValueError:
            raise FdidxError(f"Cannot draw {file}. End its name in .png, .svg or .pdf.") from None


def audit(layout: Layout, other: Scorer | None, sample: int) -> DensityAudit:
    require_extra("eval", "The audit")
    scan.refresh(layout.cluster, layout.name)
    fields = ["fd.token_count", "fd.raw", "fd.z", "fd.source", "fd.bin"]
    body = {
        "query": {"exists": {"field": "fd.z"}},
        "stored_fields": "_none_",
        "docvalue_fields": fields,
    }
    names: dict[str, int] = {}

    def row(found: Json) -> list[float]:
        labels = (found.get(name, ["unknown"])[0] for name in fields[3:])
        return [found[name][0] for name in fields[:3]] + [names.setdefault(each, len(names)) for each in labels]

    rows = np.fromiter((row(hit["fields"]) for hit in scan.scan(layout.cluster, layout.name, body, 5000)), (float, 5))
    if not rows.size:
        raise FdidxError(f"No document in {layout.name} is scored. Run `status()` to see why.")

    def groups(column: int) -> dict[str, Group]:
        labels, (codes, counts) = list(names), np.unique(rows[:, column], return_counts=True)
        return {
            labels[int(codes[at])]: Group(
                int(counts[at]), *rows[rows[:, column] == codes[at], :3].mean(axis=0).tolist()
            )
            for at in np.argsort(-counts)[:50]
        }

    hits = _sample(layout, max(_CLAIM_SAMPLE, sample))
    values = [claim.prob_fact for hit in hits for claim in hit.claims or ()]
    deviation = float(np.std(values)) if values else None
    return DensityAudit(
        documents=len(rows),
        by_source=dict(sorted(groups(3).items(), key=lambda item: -item[1].z)),
        by_bin=dict(sorted(groups(4).items(), key=lambda item: item[1].tokens)),
        prob_fact_deviation=deviation,
        prob_fact_varies=None if deviation is None else deviation >= MIN_DEVIATION,
        length_with_raw=_correlation("pearsonr", rows[:, 0], rows[:, 1]),
        length_with_z=_correlation("pearsonr", rows[:, 0], rows[:, 2]),
        agreement=_agreement(hits[:sample], other) if other else None,
        points=rows[:, :3],
    )


def _sample(layout: Layout, size: int) -> list[Hit]:
    profile = layout.profile
    hits = []
    for found in scan.sample(layout.cluster, layout.name, [profile.text_field, "fd"], size):
        hits.append(Hit(found["_id"], 0.0, 0.0))
        hits[-1].describe(profile, found["_source"], claims=True)
    return hits


def _agreement(hits: list[Hit], other: Scorer) -> Agreement:
    audits = other.score(lambda: (hit.text for hit in hits))
    pairs = [(hit.raw, each.raw) for hit, each in zip(hits, audits, strict=True) if each.raw is not None]
    ours, theirs = np.array(pairs, dtype=float).reshape(-1, 2).T
    ranks = (_correlation(test, ours, theirs) for test in ("spearmanr", "kendalltau"))
    return Agreement(other.name, len(pairs), len(hits) - len(pairs), next(ranks), next(ranks), other.usage)


def _correlation(test: str, x: NDArray[np.float64], y: NDArray[np.float64]) -> Correlation | None:
    from scipy import stats

    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return None
    result = getattr(stats, test)(x, y)
    return Correlation(float(result.statistic), float(result.pvalue))
