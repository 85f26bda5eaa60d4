"""Choosing a scorer by name."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from fdidx.density.claims import Scorer
from fdidx.density.offline import OfflineScorer
from fdidx.errors import FdidxError
from fdidx.extras import require_extra

if TYPE_CHECKING:
    from fdidx.density.llm.provider import Provider


@dataclass(frozen=True)
class LlmOptions:
    """For a scorer that is a language model."""

    llm_url: str | None = None
    concurrency: int = 8
    max_cost: float | None = None
    """US dollars for this run."""
    price: tuple[float, float] | None = None
    """US dollars for a million tokens in, and a million out."""
    batch: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.concurrency <= 512:
            raise FdidxError("`concurrency` must be from 1 to 512.")
        if not all(number >= 0 for number in (self.max_cost or 0, *(self.price or ()))):
            raise FdidxError("`max_cost` and `price` cannot be negative.")

    def refuse_if_set(self) -> None:
        """For where no language model will be asked."""
        for name, value in vars(self).items():
            if value != getattr(LlmOptions, name):
                raise FdidxError(f"`{name}` applies only to the scorers gemini and openai. Leave it out.")


def make_scorer(name: str | Scorer = "offline", options: LlmOptions | None = None) -> Scorer:
    """Make the scorer `offline`, `gemini`, `gemini:MODEL` or `openai:MODEL`. Only the first keeps text at home."""
    if isinstance(name, type) or not isinstance(name, str | Scorer):
        raise FdidxError("`scorer` must be a name, or an instance of Scorer that has a name and an identity.")
    options = options or LlmOptions()
    if not isinstance(name, str) or name == "offline":
        options.refuse_if_set()
        return OfflineScorer() if isinstance(name, str) else name
    from fdidx.density.llm.driver import LlmScorer

    provider = _provider(name, options.llm_url)
    return LlmScorer(provider, options.concurrency, options.max_cost, options.price, options.batch)


def _provider(name: str, url: str | None) -> "Provider":
    kind, _, model = name.partition(":")
    if kind == "gemini":
        from fdidx.density.llm.gemini import Gemini

        return Gemini(model, url)
    if kind == "openai":
        require_extra("openai", "The scorer openai")
        from fdidx.density.llm.openai import OpenAiCompatible

        return OpenAiCompatible(model, url)
    raise FdidxError(f"There is no scorer {name}. Use offline, gemini, gemini:MODEL or openai:MODEL.")
