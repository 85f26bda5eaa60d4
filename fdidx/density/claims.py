"""What a scorer finds in a text."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from fdidx.errors import FdidxError

Status = Literal["scored", "unscored", "unreadable", "retracted"]


class Claim(NamedTuple):
    """A checkable statement. `start` and `end` are its place in the document's text."""

    text: str
    start: int
    end: int
    prob_fact: float
    kind: str


def encoded_claims(claims: Iterable[Claim], text: str) -> list[list[str]]:
    """As `fd.claims`. All are strings, since an index with no mapping for them refuses a list of mixed types."""
    return [
        [str(start), str(end), str(prob_fact), kind, *([] if said == text[start:end] else [said])]
        for said, start, end, prob_fact, kind in claims
    ]


def is_encoded(stored: list[list[Any]]) -> bool:
    """Format 1 stored numbers."""
    return not stored or isinstance(stored[0][0], str)


def decoded_claims(stored: list[list[Any]], text: str) -> tuple[Claim, ...]:
    return tuple(
        Claim(reworded[0] if reworded else text[int(start) : int(end)], int(start), int(end), float(prob_fact), kind)
        for start, end, prob_fact, kind, *reworded in stored
    )


@dataclass(frozen=True, slots=True)
class TextScore:
    """A text's claims. Only the status `scored` has a density: a failure never becomes a score."""

    status: Status
    token_count: int
    claim_count: int | None = None
    raw: float | None = None
    claims: tuple[Claim, ...] = ()
    reason: str = ""

    def __post_init__(self) -> None:
        if (self.status == "scored") != (self.raw is not None and 0 <= self.raw < math.inf):
            raise FdidxError(f"A scorer gave the density {self.raw} with the status {self.status}. Mend the scorer.")

    @classmethod
    def of(cls, claims: Iterable[Claim], token_count: int) -> "TextScore":
        """The score of a text that has these claims."""
        found = tuple(claims)
        raw = sum(claim.prob_fact for claim in found) / max(token_count, 1)
        return cls("scored", token_count, len(found), round(raw, 8), found)

    def __reduce__(self) -> tuple[Callable[..., "TextScore"], tuple[object, ...]]:
        """Scores go between processes and to disk, and plain tuples pickle several times faster than named ones."""
        figures = self.status, self.token_count, self.claim_count, self.raw
        return _unpickled, (figures, list(map(tuple, self.claims)), self.reason)


def _unpickled(figures: tuple[Status, int, int | None, float | None], claims: list[Any], reason: str) -> TextScore:
    return TextScore(*figures, tuple(map(Claim._make, claims)), reason)


@dataclass
class Usage:
    """What a language model was asked, or would be. `cost` is in US dollars, or None with no price."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None

    def __str__(self) -> str:
        cost = "no price set" if self.cost is None else f"${self.cost:,.4f}"
        return f"{self.calls:,} calls, {self.input_tokens:,} tokens in, {self.output_tokens:,} out, {cost}"


@runtime_checkable
class Scorer(Protocol):
    """Finds the claims in texts. A subclass needs only `name`, `identity` and `score`."""

    name: str
    """What the user asks for it by."""
    identity: str | None
    """What really scores, with a version that changes whenever a score does. None until a model has answered."""
    usage: Usage | None = None
    """What it has spent, if it spends."""

    def score(self, texts: Callable[[], Iterable[str]]) -> Iterator[TextScore]:
        """One score for each text that `texts()` gives, in order. It may be called more than once."""

    def estimate(self, texts: Iterable[str]) -> Usage | None:
        """What it would spend on these."""
        return None

    def pin(self, identity: str) -> None:
        """Refuse from now on to score as anything else."""
        if identity != self.identity:
            raise FdidxError(f"The index was scored by {identity}. Run `enrich(scorer=..., switch_scorer=True)`.")
