"""How much of an index has FD*, and whether it still fits."""

from collections import Counter
from dataclasses import dataclass

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Profile
from fdidx.indexer.enrich.survey import survey
from fdidx.indexer.measure import z_statistics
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
    """Of those, the ones whose Z, tier, parent or tags need writing again."""
    stale: int
    failed: int
    missing: int
    tiers: dict[str, int]
    """How many documents have each tier, the commonest first."""
    z_mean: float | None
    z_deviation: float | None
    drift: str | None
    scripts: dict[str, str]
    profile: Profile

    def faults(self, allowed: int = 0) -> list[str]:
        """What an alert should go off for: more than so many documents without current figures, or a lost script."""
        behind = self.missing + self.stale + self.failed
        documents = [f"{behind:,} documents have no current figures"] if behind > allowed else []
        return documents + [f"{name} is {state}" for name, state in self.scripts.items() if state != "current"]


def status(index: IndexClient, progress: Progress) -> Status:
    """Read every document, and count them by their state."""
    layout = index.layout()
    profile = layout.profile
    states, statuses, tiers = Counter[str](), Counter[str](), Counter[str]()
    for text in survey(index, layout, profile, progress):
        tiers[text.source or (f"{text.inferred_source} (inferred)" if text.inferred_source else "none")] += 1
        states[text.target.state] += 1
        if text.stored:
            statuses[text.stored.status] += 1
    z = z_statistics(index, profile)
    return Status(
        documents=states.total(),
        coverage=statuses.total() / max(states.total(), 1),
        scored=statuses["scored"],
        unreadable=statuses["unreadable"],
        retracted=statuses["retracted"],
        outdated=states["outdated"],
        stale=states["stale"],
        failed=states["failed"],
        missing=states["missing"] + states["foreign"],
        tiers=dict(tiers.most_common()),
        z_mean=z.mean,
        z_deviation=z.deviation,
        drift=profile.calibration.drift(*z),
        scripts=stored.states(index.cluster, layout),
        profile=profile,
    )
