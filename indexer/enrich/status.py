"""How much of an index has FD*, and whether it still fits."""

from collections import Counter
from dataclasses import dataclass

from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.cluster.scan import refresh
from fdidx.indexer.enrich.survey import survey
from fdidx.indexer.measure import drift, z_statistics
from fdidx.query import stored
from fdidx.records import Progress


@dataclass(frozen=True)
class Status:
    documents: int
    coverage: float
    """The share whose fields describe their present text."""
    scored: int
    unreadable: int
    retracted: int
    outdated: int
    """Of those, the ones whose Z or source needs writing again."""
    stale: int
    failed: int
    missing: int
    z_mean: float | None
    z_deviation: float | None
    drift: str | None
    scripts: dict[str, str]
    profile: Profile


def status(layout: Layout, progress: Progress) -> Status:
    profile, counts, total = layout.profile, Counter[str](), 0
    refresh(layout.cluster, layout.name)
    for total, pending in enumerate(survey(layout, profile), 1):
        counts.update([pending.target.state, *([pending.stored.status] if pending.stored else [])])
        progress("Reading", total, None)
    z = z_statistics(layout)
    return Status(
        documents=total,
        coverage=(counts["current"] + counts["outdated"]) / total if total else 0.0,
        **{name: counts[name] for name in "scored unreadable retracted outdated stale failed missing".split()},
        z_mean=z["avg"],
        z_deviation=z["std_deviation"],
        drift=drift(layout, z),
        scripts=stored.states(layout.cluster, profile),
        profile=profile,
    )
