"""Asking a model about many texts: cached, bounded, patient, and never turning a failure into a score."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from weakref import WeakValueDictionary

from fdidx.density.claims import TextScore, Usage
from fdidx.density.llm import batch
from fdidx.density.llm.budget import Budget
from fdidx.density.llm.cache import SPLIT, Cache
from fdidx.density.llm.caller import Caller
from fdidx.density.llm.grounding import grounded
from fdidx.density.llm.pace import Pace
from fdidx.density.llm.prompt import VERSION, Answer, Question, Stated, answer_in
from fdidx.density.llm.provider import Provider, Reply
from fdidx.density.sentences import Span, plain, sentences, token_count
from fdidx.errors import FdidxError
from fdidx.retry import TransientError
from fdidx.streams import batched, in_threads

_SENTENCES_A_CALL = 60
_FAILURES_IN_A_ROW = 8
_EASY_SENTENCE = "The trial enrolled 240 adults."
_MUCH_THOUGHT = 0.25
_THINKING_TOKENS = (4096, 16_384)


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
        self._caller = Caller(provider, self._budget, Pace(concurrency))
        self._failures, self._fatal = 0, ""
        self._thinking_tokens = 0
        self._split_now: set[str] = set()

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
        pace = Pace(self._concurrency)
        self._caller = replace(self._caller, pace=pace)
        self._fatal, self._failures = "", 0
        try:
            if isinstance(self._provider, batch.BatchProvider):
                batches = batch.Batches(self._provider, self._cache, self._budget, self._save, self._is_answered)
                batches.fill(self._all_questions(texts()) if self._use_batch else ())
            # Reading far ahead keeps every worker busy while one text is retried.
            yield from in_threads(self._score_text, texts(), self._concurrency, ahead=64)
        except FdidxError as error:
            pace.stop()
            self._budget.wait_for_calls()
            raise FdidxError(
                f"{self._fatal or error} Every answer is saved, so a rerun pays only for the rest. Spent: {self.usage}."
            ) from None
        finally:
            pace.stop()

    def _questions(self, text: str, spans: list[Span]) -> Iterator[Question]:
        for group in batched(spans, _SENTENCES_A_CALL):
            yield Question(
                self.name, tuple(" ".join(text[start:end].split()) for start, end in group), self._thinking_tokens
            )

    def _all_questions(self, texts: Iterable[str]) -> Iterator[Question]:
        return (question for text in texts for question in self._questions(text, sentences(plain(text))))

    def _is_answered(self, question: Question) -> bool:
        return self._cached(question, self.identity) is not None

    def _cached(self, question: Question, served: str | None) -> str | None:
        """An earlier run's split stands only if it led to an answer. The server may have been at fault."""
        answer = self._cache.get(question.key, served)
        if answer == SPLIT and question.key not in self._split_now and not self._cached(question.halves()[0], served):
            return None
        return answer

    def _score_text(self, text: str) -> TextScore:
        spans = sentences(plain(text))
        try:
            try:
                stated = self._stated(list(self._questions(text, spans)))
            except _UnansweredError as error:
                self._count_failure(str(error))
                return TextScore("unscored", token_count(text), reason=str(error))
        except FdidxError as error:
            self._fatal = self._fatal or str(error)
            self._caller.pace.stop()
            raise
        return TextScore.of(grounded(text, spans, stated), token_count(text))

    def _count_failure(self, why: str) -> None:
        """After several in a row, an easy question tells whether the fault is the server's, or only these texts'."""
        with self._lock:
            self._failures += 1
            if self._failures != _FAILURES_IN_A_ROW:
                return
        try:
            self._ask(Question(self.name, (_EASY_SENTENCE,)))
        except _UnansweredError:
            raise FdidxError(
                f"{self.name} failed {_FAILURES_IN_A_ROW} texts in a row ({why}). Check the server."
            ) from None

    def _stated(self, questions: list[Question]) -> list[Stated]:
        """The claims of consecutive questions, with their sentences numbered through."""
        stated: list[Stated] = []
        offset = 0
        for question in questions:
            answer, parts = self._answer(question), question.sentences
            found = self._stated(question.halves()) if answer == SPLIT else Answer.model_validate_json(answer).claims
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
            if (answer := self._cached(question, served)) is None:
                answer, served = self._ask(question)
        if served and answer != SPLIT:
            self.pin(served)
        return answer

    def _ask(self, question: Question) -> tuple[str, str | None]:
        """The answer, or SPLIT, and the identity of what gave it."""
        if len(question.sentences) > 1 and len(question.message.encode()) > self._provider.longest_message:
            return self._split(question), None
        has_been_malformed = False
        while True:
            question = replace(question, thinking_tokens=self._thinking_tokens)
            try:
                reply = self._caller.call(question)
            except TransientError as error:
                raise _UnansweredError(f"{error}, on every try") from None
            if answer := self._save(question, reply):
                return answer, self._served(reply)
            if reply.end == "complete" and not has_been_malformed:  # It is often a fluke.
                has_been_malformed = True
            elif question.thinking_tokens == self._thinking_tokens:
                raise _UnansweredError("the reply was malformed" if reply.end == "complete" else reply.why or reply.end)

    def _served(self, reply: Reply) -> str:
        if not reply.model and self.identity:
            return self.identity
        kind, _, asked = self.name.partition(":")
        return f"{kind}:{reply.model or asked}@{VERSION}"

    def _save(self, question: Question, reply: Reply) -> str | None:
        """Cache a reply if it is an answer, or shows that the text must be split."""
        more_room = [tokens for tokens in _THINKING_TOKENS if tokens > question.thinking_tokens]
        if reply.thought_share > _MUCH_THOUGHT and more_room:
            self._thinking_tokens = max(self._thinking_tokens, more_room[0])
            return None
        if reply.end in ("truncated", "recited") and len(question.sentences) > 1:
            return self._split(question)
        if reply.end != "complete" or not (found := answer_in(reply.text)):
            return None
        answer = found.model_dump_json()
        self._cache.put(question.key, self._served(reply), answer)
        self.identity = self.identity if self._settled else self._served(reply)
        self._failures = 0
        return answer

    def _split(self, question: Question) -> str:
        self._split_now.add(question.key)
        self._cache.put(question.key, "", SPLIT)
        return SPLIT
