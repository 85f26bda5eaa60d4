"""Writing `fd` into documents that their owner may be editing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fdidx.cluster import bulk
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.rewrite import Change, Rewriter
from fdidx.density.claims import Scorer
from fdidx.density.offline import OfflineScorer
from fdidx.indexer import scoring
from fdidx.indexer.enrich.survey import FOREIGN, StoredState, StoredText, each_once, survey
from fdidx.indexer.report import Report
from fdidx.indexer.scoring import ScoredText
from fdidx.indexer.scratch import DiskList
from fdidx.records import Json, Problem, Progress
from fdidx.streams import batched

_Update = tuple[ScoredText[StoredState], Json]

_ROUNDS = 8
DELETED_OR_EDITED = (404, 409)


@dataclass
class Updater:
    """Without a `scorer`, a document whose text was edited meanwhile is skipped."""

    index: IndexClient
    layout: Layout
    scorer: Scorer | None
    rate: float | None
    progress: Progress
    report: Report

    def write(self, scores: Iterable[ScoredText[StoredState]], total: int) -> None:
        """Update each document. A concurrent edit wins, and its document is read and scored again."""
        written = self.report.written
        for _ in range(_ROUNDS):
            if not (edited := self._write_once(scores, total)):
                break
            texts = self._read_again(edited)
            scores, total = scoring.scored(texts, self.scorer or OfflineScorer()), len(texts)
        else:
            for text in texts:
                self.report.note(Problem(text.place, "it kept changing. The next run will try it again.", False))
        if self.report.written > written:
            self.index.refresh()

    def _write_once(self, scores: Iterable[ScoredText[StoredState]], total: int) -> set[tuple[str, str]]:
        """Returns the index and id of each document that someone else got to first."""
        edited = set()
        for done, ((text, score), status, error) in enumerate(self._send(self._with_fields(scores)), 1):
            if status in DELETED_OR_EDITED:
                edited.add(text.target.key)
            elif error:
                self.report.note(Problem(text.place, f"not written: {error}"))
            else:
                self.report.written += 1
                scoring.count_if_unscored(self.report, text, score)
            self.progress("Writing", done, total)
        return edited

    def _with_fields(self, scores: Iterable[ScoredText[StoredState]]) -> Iterator[_Update]:
        profile = self.layout.profile
        for text, score in scores:
            if text.target.state == "foreign":
                self.report.note(Problem(text.place, FOREIGN))
            elif text.target.state == "current" and text.target.calibration == profile.calibration.id:
                self.report.unchanged += 1
            else:
                yield (text, score), scoring.fd_fields(text, score, profile)

    def _send(self, updates: Iterable[_Update]) -> Iterator[bulk.Outcome[ScoredText[StoredState]]]:
        """An index of our own has no versions or numbers to spare, so it takes plain updates, which cost less."""
        if self.layout.profile.owned:
            return bulk.write(self.index, (_plain_update(*update) for update in updates), self.rate)
        changes = (
            ((text, score), Change(text.target.address, text.target.seq_no, fd)) for (text, score), fd in updates
        )
        return Rewriter(self.index.cluster, self.layout, self.layout.profile.versions).write(changes, self.rate)

    def _read_again(self, edited: set[tuple[str, str]]) -> DiskList[StoredText]:
        def by_ids(body: Json) -> Iterator[Json]:
            for ids in batched({name for _, name in edited}, 10_000):
                yield from self.index.scan(body | {"query": {"ids": {"values": ids}}})

        texts, _ = each_once(
            survey(self.index, self.layout, self.layout.profile, self.progress, some=by_ids),
            wanted=lambda text: text.target.key in edited and bool(self.scorer or text.stored),
        )
        self.report.skipped += len(edited) - len(texts)
        return texts


def _plain_update(scored: ScoredText[StoredState], fd: Json) -> bulk.Write[ScoredText[StoredState]]:
    held = scored[0].target
    if_unchanged = {"if_seq_no": held.seq_no, "if_primary_term": held.primary_term}
    return bulk.Write(scored, {"update": held.address | if_unchanged}, {"doc": {"fd": fd}, "detect_noop": False})
