"""The steps that ingest and enrich share: audit, calibrate, and the `fd` fields."""

import hashlib
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from fdidx.cluster.profile import Profile
from fdidx.density.calibration import Calibration
from fdidx.density.claims import Audit, Scorer
from fdidx.density.sentences import token_count
from fdidx.errors import FdidxError
from fdidx.indexer.report import Report
from fdidx.indexer.scratch import Spool
from fdidx.records import Json, Problem, Progress

T = TypeVar("T")

MOST_BINS = 50


@dataclass(slots=True)
class Task(Generic[T]):
    """One text on its way to the index. `target` is whatever its writer needs."""

    target: T
    place: str
    text: str
    source: str | None
    retracted: bool
    stored: Audit | None = None
    """Its figures, if those in the index still hold."""

    @property
    def needs_scorer(self) -> bool:
        return not self.stored and not self.retracted and bool(self.text.strip())


Audited = tuple[Task[T], Audit]


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def to_score(tasks: Iterable[Task[T]]) -> Iterator[str]:
    return (task.text for task in tasks if task.needs_scorer)


def audited(tasks: Spool[Task[T]], scorer: Scorer) -> Iterator[Audited[T]]:
    audits = scorer.audit(lambda: to_score(tasks))
    for task in tasks:
        if task.needs_scorer:
            yield task, next(audits)
        else:
            yield (
                task,
                task.stored or Audit("retracted" if task.retracted else "unreadable", token_count(task.text)),
            )


def fitted(
    tasks: Spool[Task[T]], scorer: Scorer, bins: int, progress: Progress, keep_claims: bool = True
) -> tuple[Calibration, Iterator[Audited[T]]]:
    """The first of the two passes that Z needs."""
    if not 1 <= bins <= MOST_BINS:
        raise FdidxError(f"`bins` must be from 1 to {MOST_BINS}.")
    token_counts, raws = array("i"), array("d")

    def measured() -> Iterator[Audit]:
        for done, (_, audit) in enumerate(audited(tasks, scorer), 1):
            if audit.raw is not None:
                token_counts.append(audit.token_count)
                raws.append(audit.raw)
            progress("Auditing claims", done, len(tasks))
            yield audit if keep_claims else replace(audit, claims=())

    spool = Spool(measured())
    return Calibration.fit(token_counts, raws, bins), zip(tasks, spool, strict=True)


def hold_to(profile: Profile, scorer: Scorer) -> None:
    """One index never pools two scorers."""
    if scorer.name != profile.scorer:
        raise FdidxError(
            f"The index is scored by {profile.scorer}, not {scorer.name}. Pass `scorer={profile.scorer!r}`, or "
            f"score it all anew with `enrich(scorer={scorer.name!r}, switch_scorer=True)`."
        )
    if profile.scorer_identity:
        scorer.pin(profile.scorer_identity)


def fd_fields(task: Task[T], audit: Audit, profile: Profile) -> Json:
    """Absent figures are null, so that a partial update clears the old ones."""
    bin, z = (None, None) if audit.raw is None else profile.calibration.place(audit.token_count, audit.raw)
    fields = {
        "claim_count": audit.claim_count,
        "token_count": audit.token_count,
        "raw": audit.raw,
        "bin": bin,
        "z": z,
        "source": task.source,
        "status": audit.status,
        "hash": text_hash(task.text),
        "scorer": profile.scorer_identity,
        "calibration": profile.calibration.id,
    }
    if not profile.store_claims or task.stored:
        return fields
    claims = [
        [start, end, prob_fact, kind, *([] if text == task.text[start:end] else [text])]
        for text, start, end, prob_fact, kind in audit.claims
    ]
    return fields | {"claims": claims}


def tally(report: Report, task: Task[T], audit: Audit) -> None:
    """Count what was written with no density."""
    if audit.status != "scored":
        setattr(report, audit.status, getattr(report, audit.status) + 1)
    if audit.status == "unscored":
        report.tell(Problem(task.place, f"unscored ({audit.reason}). It ranks as neutral; a rerun tries again."))
