"""Filling the cache through Gemini's half-price Batch API."""

import logging
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from fdidx.density.llm.budget import Budget
from fdidx.density.llm.cache import Cache
from fdidx.density.llm.prompt import Question
from fdidx.density.llm.provider import Reply
from fdidx.errors import FdidxError

log = logging.getLogger(__name__)

SHARE = 0.5
_JOB_QUESTIONS = 1000  # Well under the 20 MB that an inline job may have.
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
    provider: BatchProvider
    cache: Cache
    budget: Budget
    save: Callable[[Question, Reply], object]
    is_answered: Callable[[Question], bool]
    _held: dict[str, Question] = field(default_factory=dict)
    _reserved: dict[str, tuple[int, int]] = field(default_factory=dict)

    def fill(self, questions: Iterable[Question]) -> None:
        """Jobs left by an earlier run are collected first, so that nothing is bought twice."""
        try:
            self._collect()
            for question in questions:
                if (
                    not self.budget.fits(question.most_tokens, SHARE)
                    or len(self._reserved) >= _JOB_QUESTIONS * _OPEN_JOBS
                ):
                    self._submit()
                    self._collect()
                if question.key not in self._reserved and not self.is_answered(question):
                    self.budget.reserve(question.most_tokens, SHARE)
                    self._reserved[question.key], self._held[question.key] = question.most_tokens, question
                if len(self._held) >= _JOB_QUESTIONS:
                    self._submit()
            self._submit()
            self._collect()
        finally:
            self._release()

    def _submit(self) -> None:
        if self._held:
            # Creating a job is not idempotent. Its label is saved first, so a rerun can find it by that.
            label, questions = f"fdidx-{uuid.uuid4().hex}", list(self._held.values())
            self.cache.add_job(label, [question.sentences for question in questions])
            self.cache.name_job(label, self.provider.submit(label, questions))
            self._held.clear()

    def _collect(self) -> None:
        for label, saved in self.cache.jobs():
            if name := saved or self.provider.find(label):
                log.info("Waiting for the batch job %s. It is safe to stop; a rerun resumes.", name)
                pause = 0.25
                while (replies := self.provider.results(name)) is None:
                    time.sleep(pause := min(pause * 2, _LONGEST_POLL))
                for sentences in self.cache.job_questions(label):
                    question = Question(self.provider.name, tuple(sentences))
                    if reply := replies.get(question.key):
                        self.budget.charge(reply.tokens or question.most_tokens, SHARE)
                        self.save(question, reply)
            self.cache.drop_job(label)
            if name and not replies:
                raise FdidxError(f"The batch job {name} failed or expired. Run this again to submit it anew.")
        self._release()

    def _release(self) -> None:
        while self._reserved:
            self.budget.release(self._reserved.popitem()[1], SHARE)
