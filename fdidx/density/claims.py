"""What a scorer finds in a text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

Status = Literal["scored", "unscored", "unreadable", "retracted"]


class Claim(NamedTuple):
    """A checkable statement. `start` and `end` are its place in the document's text."""

    text: str
    start: int
    end: int
    prob_fact: float
    kind: str


@dataclass(frozen=True, slots=True)
class Audit:
    """A text's claims. Only the status `scored` has a density: a failure never becomes a score."""

    status: Status
    token_count: int
    claim_count: int | None = None
    raw: float | None = None
    claims: tuple[Claim, ...] = ()
    reason: str = ""

    @classmethod
    def of(cls, claims: Iterable[Claim], token_count: int) -> "Audit":
        found = tuple(claims)
        raw = sum(claim.prob_fact for claim in found) / max(token_count, 1)
        return cls("scored", token_count, len(found), round(raw, 8), found)


class Scorer(Protocol):
    @property
    def name(self) -> str:
        """What the user asked for, as `--scorer` takes it."""

    @property
    def identity(self) -> str | None:
        """What really scores, with its version. None until a model has answered."""

    def pin(self, identity: str) -> None:
        """Refuse from now on to score as anything else."""

    def audit(self, texts: Callable[[], Iterable[str]]) -> Iterator[Audit]:
        """One audit for each text, in order. `texts` may be called more than once."""
