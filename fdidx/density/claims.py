"""What a scorer finds in a text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from fdidx.errors import FdidxError

Status = Literal["scored", "unscored", "unreadable", "retracted"]


class Claim(NamedTuple):
    """A checkable statement. `start` and `end` are its place in the document's text."""

    text: str
    start: int
    end: int
    prob_fact: float
    kind: str


@dataclass(frozen=True, slots=True)
class TextScore:
    """A text's claims. Only the status `scored` has a density: a failure never becomes a score."""

    status: Status
    token_count: int
    claim_count: int | None = None
    raw: float | None = None
    claims: tuple[Claim, ...] = ()
    reason: str = ""

    @classmethod
    def of(cls, claims: Iterable[Claim], token_count: int) -> "TextScore":
        """The score of a text that has these claims."""
        found = tuple(claims)
        raw = sum(claim.prob_fact for claim in found) / max(token_count, 1)
        return cls("scored", token_count, len(found), round(raw, 8), found)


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


class Scorer(Protocol):
    """Finds the claims in texts. A subclass needs only `name`, `identity` and `score`."""

    @property
    def name(self) -> str:
        """What the user asks for it by."""

    @property
    def identity(self) -> str | None:
        """What really scores, with a version that changes whenever a score does. None until a model has answered."""

    def score(self, texts: Callable[[], Iterable[str]]) -> Iterator[TextScore]:
        """One score for each text, in order. `texts` may be called more than once."""

    @property
    def usage(self) -> Usage | None:
        """What it has spent, if it spends."""
        return None

    def estimate(self, texts: Iterable[str]) -> Usage | None:
        """What it would spend on these."""
        return None

    def pin(self, identity: str) -> None:
        """Refuse from now on to score as anything else."""
        if identity != self.identity:
            raise FdidxError(f"The index was scored by {identity}. Run `enrich(switch_scorer=True)`.")
