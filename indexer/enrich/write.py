"""Writing `fd` into documents that their owner may be editing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from fdidx.cluster import bulk
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Profile
from fdidx.density.claims import Scorer
from fdidx.density.offline import OfflineScorer
from fdidx.indexer import scoring
from fdidx.indexer.enrich.survey import StoredState, StoredText, each_once, survey
from fdidx.indexer.enrich.tiers import TierInferrer
from fdidx.indexer.report import Report
from fdidx.indexer.scoring import ScoredText
from fdidx.indexer.scratch import DiskList
from fdidx.query import stored
from fdidx.records import Problem, Progress

VERSIONS_RISE = (
    "Each update raises a document's _version. If you write to %s with version_type=external, your next write "
    "to a document can be refused with 409."
)
_ROUNDS = 8
_DELETED_OR_EDITED = (404, 409)


@dataclass
class Updater:
    """Without a `scorer`, a document whose text was edited meanwhile is skipped."""

    index: IndexClient
    profile: Profile
    scorer: Scorer | None
    rate: float | None
    progress: Progress
    report: Report

    def write(self, scores: Iterable[ScoredText[StoredState]], total: int) -> None:
        """Update each document. A concurrent edit wins, and its document is read and scored again."""
        stored.install(self.index.cluster, self.index.layout())
        for _ in range(_ROUNDS):
            if not (edited := self._write_once(scores, total)):
                return
            texts = self._read_again(edited)
            scores, total = scoring.scored(texts, self.scorer or OfflineScorer()), len(texts)
        for text in texts:
            self.report.note(Problem(text.place, "it kept changing. The next run will try it again."))

    def _write_once(self, scores: Iterable[ScoredText[StoredState]], total: int) -> set[tuple[str, str]]:
        """Returns the index and id of each document that someone else got to first."""
        edited = set()
        outcomes = bulk.write(self.index.cluster, self._updates(scores), self.rate)
        for done, ((text, score), status, error) in enumerate(outcomes, 1):
            if status in _DELETED_OR_EDITED:
                edited.add(text.target.key)
            elif error:
                self.report.note(Problem(text.place, f"not written: {error}"))
            else:
                self.report.written += 1
                scoring.count_if_unscored(self.report, text, score)
            self.progress("Writing", done, total)
        return edited

    def _updates(self, scores: Iterable[ScoredText[StoredState]]) -> Iterator[bulk.Write[ScoredText[StoredState]]]:
        for text, score in scores:
            if text.target.state == "current" and text.target.calibration == self.profile.calibration.id:
                self.report.unchanged += 1
            else:
                update = {"doc": {"fd": scoring.fd_fields(text, score, self.profile)}}
                yield bulk.Write((text, score), {"update": text.target.address}, update)

    @cached_property
    def _inferrer(self) -> TierInferrer:
        """Making one may read the whole index, so every round shares it."""
        return TierInferrer(self.index, self.profile)

    def _read_again(self, edited: set[tuple[str, str]]) -> DiskList[StoredText]:
        texts, _ = each_once(
            survey(self.index, self.profile, self.progress, ids={name for _, name in edited}, inferrer=self._inferrer),
            wanted=lambda text: text.target.key in edited and bool(self.scorer or text.stored),
        )
        self.report.skipped += len(edited) - len(texts)
        return texts
