"""Asking a model about many texts: cached, bounded, patient, and never turning a failure into a score."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from weakref import WeakValueDictionary

from pydantic import ValidationError

from fdidx.density.claims import TextScore, Usage
from fdidx.density.llm import batch
from fdidx.density.llm.budget import Budget
from fdidx.density.llm.cache import SPLIT, Cache
from fdidx.density.llm.grounding import grounded
from fdidx.density.llm.prompt import VERSION, Answer, Question, Stated
from fdidx.density.llm.provider import BilledError, Provider, Reply
from fdidx.density.sentences import Span, plain, sentences, token_count
from fdidx.errors import FdidxError
from fdidx.retry import TransientError, retried
from fdidx.streams import batched, in_threads

log = logging.getLogger(__name__)

_SENTENCES_A_CALL = 60
_TRIES = 5
_RATE_LIMITED_TRIES = 20
_LONGEST_WAIT = 3600
_FAILURES_IN_A_ROW = 20


class _UnansweredError(Exception):
    """This text failed; others may not."""


class LlmScorer:
    def __init__(
        self,
        provider: Provider,
        concurrency: int,
        max_cost: float | None,
        price: tuple[float, float] | None,
        use_batch: bool,
    ) -> None:
        if use_batch and not isinstance(provider, batch.BatchProvider):
            raise FdidxError("`batch` works only with the scorer gemini.")
        self.name = provider.name
        self._provider, self._concurrency, self._use_batch = provider, concurrency, use_batch
        self._budget = Budget(price or provider.price, max_cost)
        self._cache = Cache(self.name)
        self.usage: Usage | None = self._budget.usage
        self.identity = self._cache.last_served()
        self._settled = False
        self._lock = threading.Lock()
        self._asking: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._resume_at, self._failures = 0.0, 0
        self._stop, self._fatal = threading.Event(), ""

    def pin(self, identity: str) -> None:
        if not identity.endswith(VERSION):
            raise FdidxError("The index has another prompt's scores. Run `enrich(scorer=..., switch_scorer=True)`.")
        with self._lock:
            if self._settled and identity != self.identity:
                raise FdidxError(
                    f"{self.name} answers as both {self.identity} and {identity}, and two models' scores are "
                    "never pooled. For an index, run `enrich(switch_scorer=True)` with this scorer."
                )
            self.identity, self._settled = identity, True

    def estimate(self, texts: Iterable[str]) -> Usage | None:
        usage, share = Usage(), batch.SHARE if self._use_batch else 1
        for question in self._all_questions(texts):
            if not self._is_answered(question):
                usage.calls += 1
                usage.input_tokens += question.likely_tokens[0]
                usage.output_tokens += question.likely_tokens[1]
        if self._budget.usage.cost is not None:
            usage.cost = self._budget.cost((usage.input_tokens, usage.output_tokens), share)
        return usage

    def score(self, texts: Callable[[], Iterable[str]]) -> Iterator[TextScore]:
        stop = self._stop = threading.Event()
        self._fatal, self._failures = "", 0
        try:
            if isinstance(self._provider, batch.BatchProvider):
                batches = batch.Batches(self._provider, self._cache, self._budget, self._save, self._is_answered)
                batches.fill(self._all_questions(texts()) if self._use_batch else ())
            # Reading far ahead keeps every worker busy while one text is retried.
            yield from in_threads(self._score_text, texts(), self._concurrency, ahead=64)
        except FdidxError as error:
            stop.set()
            self._budget.wait_for_calls()
            raise FdidxError(
                f"{self._fatal or error} Every answer is saved, so a rerun pays only for the rest. Spent: {self.usage}."
            ) from None
        finally:
            stop.set()

    def _questions(self, text: str, spans: list[Span]) -> Iterator[Question]:
        for group in batched(spans, _SENTENCES_A_CALL):
            yield Question(self.name, tuple(" ".join(text[start:end].split()) for start, end in group))

    def _all_questions(self, texts: Iterable[str]) -> Iterator[Question]:
        return (question for text in texts for question in self._questions(text, sentences(plain(text))))

    def _is_answered(self, question: Question) -> bool:
        return self._cache.get(question.key, self.identity) is not None

    def _score_text(self, text: str) -> TextScore:
        spans = sentences(plain(text))
        try:
            stated = self._stated(list(self._questions(text, spans)))
        except _UnansweredError as error:
            return TextScore("unscored", token_count(text), reason=str(error))
        except FdidxError as error:
            self._fatal = self._fatal or str(error)
            self._stop.set()
            raise
        return TextScore.of(grounded(text, spans, stated), token_count(text))

    def _stated(self, questions: list[Question]) -> list[Stated]:
        """The claims of consecutive questions, with their sentences numbered through."""
        stated: list[Stated] = []
        offset = 0
        for question in questions:
            answer, parts = self._answer(question), question.sentences
            if answer == SPLIT:
                half = len(parts) // 2
                found = self._stated([Question(self.name, parts[:half]), Question(self.name, parts[half:])])
            else:
                found = Answer.model_validate_json(answer).claims
            stated += [
                claim.model_copy(update={"sentence": claim.sentence + offset})
                for claim in found
                if 1 <= claim.sentence <= len(parts)
            ]
            offset += len(parts)
        return stated

    def _answer(self, question: Question) -> str:
        with self._lock:
            turn = self._asking.setdefault(question.key, threading.Semaphore())
        with turn:  # A copy of this text waits here, and then finds the answer in the cache.
            served = self.identity
            answer = self._cache.get(question.key, served)
            if answer is None:
                for _ in range(2):  # A malformed reply is often a fluke.
                    reply = self._call(question)
                    answer = self._save(question, reply)
                    if answer or reply.end != "complete":
                        break
                if answer is None:
                    raise _UnansweredError(
                        "the reply was malformed" if reply.end == "complete" else f"{reply.end} {reply.text}".strip()
                    )
                served = self._served(reply)
        if served and answer != SPLIT:
            self.pin(served)
        return answer

    def _served(self, reply: Reply) -> str:
        if not reply.model and self.identity:
            return self.identity
        kind, _, asked = self.name.partition(":")
        return f"{kind}:{reply.model or asked}@{VERSION}"

    def _save(self, question: Question, reply: Reply) -> str | None:
        """Cache a reply if it is an answer, or shows that the text must be split."""
        if reply.end in ("truncated", "recited") and len(question.sentences) > 1:
            self._cache.put(question.key, "", SPLIT)
            return SPLIT
        if reply.end != "complete":
            return None
        try:
            answer = Answer.model_validate_json(reply.text).model_dump_json()
        except ValidationError:
            return None
        self._cache.put(question.key, self._served(reply), answer)
        self.identity = self.identity if self._settled else self._served(reply)
        return answer

    def _call(self, question: Question) -> Reply:
        try:
            reply = retried(
                lambda: self._call_once(question), _TRIES, rate_limited_tries=_RATE_LIMITED_TRIES, pause=self._pause
            )
        except TransientError as error:
            self._count(str(error))
            raise _UnansweredError(f"{error}, on every try") from None
        self._count(None if reply.end == "complete" else reply.text)
        return reply

    def _call_once(self, question: Question) -> Reply:
        stop, most = self._stop, question.most_tokens
        self._budget.reserve(most)
        try:
            while not stop.is_set() and (pause := self._resume_at - time.monotonic()) > 0:
                stop.wait(pause)
            if stop.is_set():
                raise FdidxError("Stopped.")
            began = time.perf_counter()
            reply = self._provider.ask(question)
            log.debug("%s: %s in %.2f s", self.name, reply.end, time.perf_counter() - began)
            self._budget.charge(reply.tokens or most)
            return reply
        except TransientError as error:
            self._budget.charge(most if isinstance(error, BilledError) else (0, 0))
            raise
        finally:
            self._budget.release(most)

    def _pause(self, error: TransientError, wait: float) -> None:
        """A rate limit, or a wait that the server names, holds every worker. A stray error holds only one."""
        if wait > _LONGEST_WAIT:
            raise FdidxError(f"{self.name} asks for a wait of {wait / 3600:.1f} hours. Run this again then.")
        if error.rate_limited or error.wait is not None:
            with self._lock:
                self._resume_at = max(self._resume_at, time.monotonic() + wait)
        else:
            self._stop.wait(wait)

    def _count(self, failure: str | None) -> None:
        with self._lock:
            self._failures = self._failures + 1 if failure else 0
            if self._failures >= _FAILURES_IN_A_ROW:
                raise FdidxError(f"{self.name} failed {self._failures} texts in a row ({failure}). Check the server.")
