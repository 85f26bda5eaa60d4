"""Filling the cache through Gemini's half-price Batch API."""

import logging
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from filelock import BaseFileLock, FileLock, Timeout

from fdidx.density.llm.budget import Budget
from fdidx.density.llm.cache import Cache
from fdidx.density.llm.prompt import Question
from fdidx.density.llm.provider import QueueFullError, Reply
from fdidx.errors import FdidxError
from fdidx.home import home

log = logging.getLogger(__name__)

SHARE = 0.5
_JOB_QUESTIONS = 1000
_JOB_BYTES = 4_000_000
"""About a million tokens: a third of the smallest queue. With every character escaped, it is still under 20 MB."""
_OPEN_JOBS = 50
_LONGEST_POLL = 60


@runtime_checkable
class BatchProvider(Protocol):
    name: str

    def submit(self, label: str, questions: list[Question]) -> str: ...
    def find(self, label: str) -> str | None: ...
    def results(self, job_name: str) -> dict[str, Reply] | None: ...


@dataclass
class Batches:
    """A job belongs to the process that holds its lock file. One that nobody holds was left by a run that ended."""

    provider: BatchProvider
    cache: Cache
    budget: Budget
    save: Callable[[Question, Reply], object]
    is_answered: Callable[[Question], bool]
    _held: list[Question] = field(default_factory=list)
    _held_bytes: int = 0
    _reserved: dict[str, tuple[int, int]] = field(default_factory=dict)
    _open: dict[str, BaseFileLock] = field(default_factory=dict)

    def fill(self, questions: Iterable[Question]) -> None:
        """Jobs left by an earlier run are collected first, so that nothing is bought twice."""
        try:
            for label in self.cache.jobs():
                self._take(label)
            self._collect_all()
            for question in questions:
                if not self.budget.fits(question.most_tokens, SHARE):
                    self._submit_held()
                    self._collect_all()
                if question.key not in self._reserved and not self.is_answered(question):
                    self._hold(question)
            self._submit_held()
            self._collect_all()
        finally:
            self._release(list(self._reserved))
            for lock in self._open.values():
                lock.release()

    def _hold(self, question: Question) -> None:
        self.budget.reserve(question.most_tokens, SHARE)
        self._reserved[question.key] = question.most_tokens
        self._held.append(question)
        self._held_bytes += question.most_tokens[0]
        if len(self._held) >= _JOB_QUESTIONS or self._held_bytes >= _JOB_BYTES:
            self._submit_held()

    def _submit_held(self) -> None:
        if self._held:
            self._submit(self._held)
        self._held, self._held_bytes = [], 0

    def _submit(self, questions: list[Question]) -> None:
        """If the queue is full, wait for a job of ours to leave it. If none is there, the job may be too big."""
        if len(self._open) >= _OPEN_JOBS:
            self._collect_oldest()
        while True:
            try:
                return self._create(questions)
            except QueueFullError:
                if not self._open and len(questions) == 1:
                    raise
            if self._open:
                self._collect_oldest()
            else:
                self._submit(questions[: len(questions) // 2])
                questions = questions[len(questions) // 2 :]

    def _create(self, questions: list[Question]) -> None:
        # Creating a job is not idempotent. Its label is saved first, so a rerun can find it by that.
        label = f"fdidx-{uuid.uuid4().hex}"
        self._take(label)
        self.cache.add_job(label, [question.sentences for question in questions])
        try:
            self.cache.name_job(label, self.provider.submit(label, questions))
        except QueueFullError:
            self._drop(label)
            raise

    def _take(self, label: str) -> None:
        lock = FileLock(home() / f"{label}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return
        self._open[label] = lock

    def _drop(self, label: str) -> None:
        self.cache.drop_job(label)
        lock = self._open.pop(label)
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()

    def _collect_all(self) -> None:
        while self._open:
            self._collect_oldest()

    def _collect_oldest(self) -> None:
        label = next(iter(self._open))
        saved_name, groups = self.cache.job(label)
        questions = [Question(self.provider.name, tuple(sentences)) for sentences in groups]
        name = saved_name or (self.provider.find(label) if questions else None)
        replies = self._results(name) if name else {}
        for question in questions:
            if reply := replies.get(question.key):
                self.budget.charge(reply.tokens or question.most_tokens, SHARE)
                self.save(question, reply)
        self._drop(label)
        self._release(question.key for question in questions)
        if name and not replies:
            raise FdidxError(f"The batch job {name} failed or expired. Run this again to submit it anew.")

    def _results(self, name: str) -> dict[str, Reply]:
        log.info("Waiting for the batch job %s. It is safe to stop; a rerun resumes.", name)
        pause = 0.25
        while (replies := self.provider.results(name)) is None:
            time.sleep(pause := min(pause * 2, _LONGEST_POLL))
        return replies

    def _release(self, keys: Iterable[str]) -> None:
        for key in keys:
            if most := self._reserved.pop(key, None):
                self.budget.release(most, SHARE)
