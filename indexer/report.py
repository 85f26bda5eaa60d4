"""What a run did."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field

from fdidx.density.claims import Usage
from fdidx.records import Problem

log = logging.getLogger(__name__)

_KEPT = 1000


@dataclass
class Report:
    """In a dry run, the counts, ids and `usage` are what a real run would write, delete and spend."""

    written: int = 0
    unchanged: int = 0
    failed: int = 0
    skipped: int = 0
    """Records with no abstract, and documents that vanished or that need a scorer."""
    duplicates: int = 0
    replaced: int = 0
    """Written over an earlier version."""
    deleted: int = 0
    rewritten: int = 0
    """Documents and chunks that `ingest` found in the index, and gave new figures or tiers in place."""
    unscored: int = 0
    """Written as neutral because the scorer failed. The next run tries them again."""
    unreadable: int = 0
    retracted: int = 0
    dry_run: bool = False
    usage: Usage | None = None
    drift: str | None = None
    """Why the frozen calibration no longer fits, if it does not."""
    problems: list[Problem] = field(default_factory=list)
    """The first thousand. All of them are logged."""
    replaced_ids: list[str] = field(default_factory=list)
    deleted_ids: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether nothing failed, and nothing is left unscored."""
        return not self.failed and not self.unscored

    def note(self, problem: Problem) -> None:
        """Count a record as failed or skipped, and tell of it."""
        self.failed += problem.failed
        self.skipped += not problem.failed
        self.tell(problem)

    def count_replaced(self, name: str) -> None:
        """Count a document as written over an earlier version."""
        self.replaced += 1
        self.replaced_ids.append(name)

    def count_deleted(self, names: Iterable[str]) -> None:
        """Count documents as deleted."""
        self.deleted_ids += names
        self.deleted = len(self.deleted_ids)

    def tell(self, problem: Problem) -> None:
        """Log a problem, and keep it."""
        log.log(logging.ERROR if problem.failed else logging.INFO, "%s", problem)
        if len(self.problems) < _KEPT:
            self.problems.append(Problem(problem.place, problem.message, problem.failed))

    def __str__(self) -> str:
        others = "skipped duplicates replaced deleted rewritten unscored unreadable retracted".split()
        counts = [f"{self.written:,} {'to write' if self.dry_run else 'written'}"]
        counts += [f"{self.unchanged:,} unchanged", f"{self.failed:,} failed"]
        counts += [f"{count:,} {name}" for name in others if (count := getattr(self, name))]
        return ", ".join(counts)
