"""Scoring texts, fitting the calibration, and the `fd` fields that result."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from fdidx.cluster.profile import Profile
from fdidx.density.calibration import Calibration
from fdidx.density.claims import Scorer, TextScore, encoded_claims
from fdidx.density.sentences import token_count
from fdidx.density.study_type import infer_tier
from fdidx.errors import FdidxError
from fdidx.indexer.report import Report
from fdidx.indexer.scratch import DiskList
from fdidx.records import Document, Json, Problem, Progress, text_hash

T = TypeVar("T")

DEFAULT_BINS = 3
MOST_BINS = 50


@dataclass(slots=True)
class PendingText(Generic[T]):
    """One text on its way to the index. `target` is whatever its writer needs."""

    target: T
    place: str
    text: str
    source: str | None
    inferred_source: str | None
    retracted: bool
    stored: TextScore | None = None
    """Its figures, if those in the index still hold."""
    parent: str | None = None
    tags: list[str] | None = None
    """In an index of our own."""

    @property
    def needs_scorer(self) -> bool:
        return not self.stored and not self.retracted and bool(self.text.strip())


ScoredText = tuple[PendingText[T], TextScore]


def inferred_tier(document: Document) -> str | None:
    """The tier that a document's text shows, if it was given none."""
    return None if document.source else infer_tier(document.title, document.text)


def pending_text(target: T, document: Document, inferred: str | None) -> PendingText[T]:
    """A whole document, with its inferred tier."""
    place, text, source = document.place, document.text, document.source
    return PendingText(target, place, text, source, inferred, document.retracted, parent=document.parent)


def check_bins(bins: int | None) -> None:
    if bins is not None and not 1 <= bins <= MOST_BINS:
        raise FdidxError(f"`bins` must be from 1 to {MOST_BINS}.")


def to_score(texts: Iterable[PendingText[T]]) -> Iterator[str]:
    """The texts that a scorer will be given."""
    return (pending.text for pending in texts if pending.needs_scorer)


def scored(texts: DiskList[PendingText[T]] | list[PendingText[T]], scorer: Scorer) -> Iterator[ScoredText[T]]:
    """Each text with its score, lazily."""
    scores = iter(scorer.score(lambda: to_score(texts)))
    has_asked = False
    for pending in texts:
        if pending.needs_scorer:
            has_asked = True
            if (score := next(scores, None)) is None:
                raise FdidxError(f"The scorer {scorer.name} gave fewer scores than it got texts.")
            yield pending, score
        elif pending.stored:
            yield pending, pending.stored
        else:
            yield pending, TextScore("retracted" if pending.retracted else "unreadable", token_count(pending.text))
    if has_asked and next(scores, None) is not None:
        raise FdidxError(f"The scorer {scorer.name} gave more scores than it got texts.")


def calibrated(
    texts: DiskList[PendingText[T]], scorer: Scorer, bins: int, progress: Progress, keep_claims: bool = True
) -> tuple[Calibration, Iterator[ScoredText[T]]]:
    """Score every text now and fit the bins to them: the first of the two passes that Z needs."""
    token_counts, raws = array("i"), array("d")

    def measured() -> Iterator[TextScore]:
        for done, (_, score) in enumerate(scored(texts, scorer), 1):
            if score.raw is not None:
                token_counts.append(score.token_count)
                raws.append(score.raw)
            progress("Scoring", done, len(texts))
            yield score if keep_claims else replace(score, claims=())

    scores = DiskList(measured())
    return Calibration.fit(token_counts, raws, bins), zip(texts, scores, strict=True)


def require_same_scorer(profile: Profile, scorer: Scorer) -> None:
    """One index never pools two scorers."""
    if scorer.name != profile.scorer:
        raise FdidxError(
            f"The index is scored by {profile.scorer}, not {scorer.name}. Pass that one as `scorer`, or "
            f"score it all anew with `enrich(scorer=..., switch_scorer=True)`."
        )
    if profile.scorer_identity:
        scorer.pin(profile.scorer_identity)


def fd_fields(pending: PendingText[T], score: TextScore, profile: Profile) -> Json:
    """A text's `fd` object. Absent figures are null, so that a partial update clears the old ones."""
    bin, z = (None, None) if score.raw is None else profile.calibration.place(score.token_count, score.raw)
    fields: Json = {
        "claim_count": score.claim_count,
        "token_count": score.token_count,
        "raw": score.raw,
        "bin": bin,
        "z": z,
        "source": pending.source,
        "inferred_source": pending.inferred_source,
        "document": pending.parent,
        "status": score.status,
        "hash": text_hash(pending.text),
        "scorer": profile.scorer_identity,
        "calibration": profile.calibration.id,
    }
    if pending.tags is not None:
        fields["tags"] = pending.tags
    return fields | {"claims": encoded_claims(score.claims, pending.text)} if profile.store_claims else fields


def count_if_unscored(report: Report, pending: PendingText[T], score: TextScore) -> None:
    """Count a text that was written with no density, under its status."""
    if score.status != "scored":
        setattr(report, score.status, getattr(report, score.status) + 1)
    if score.status == "unscored":
        report.tell(Problem(pending.place, f"unscored ({score.reason}). It ranks as neutral; a rerun tries again."))
