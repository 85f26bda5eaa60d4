"""Choosing a scorer by name."""

from dataclasses import dataclass

from fdidx.density.claims import Scorer
from fdidx.density.offline import OfflineScorer
from fdidx.errors import FdidxError
from fdidx.extras import require_extra


@dataclass(frozen=True)
class LlmOptions:
    llm_url: str | None = None
    concurrency: int = 8
    max_cost: float | None = None
    """US dollars for this run."""
    price: tuple[float, float] | None = None
    """US dollars for a million tokens in, and a million out."""
    batch: bool = False


def make_scorer(name: str | Scorer = "offline", options: LlmOptions | None = None) -> Scorer:
    """`offline`, `gemini`, `gemini:MODEL` or `openai:MODEL`. Only the first keeps text on this machine."""
    if not isinstance(name, str):
        return name
    if name == "offline":
        return OfflineScorer()
    kind, _, model = name.partition(":")
    options = options or LlmOptions()
    if kind not in ("gemini", "openai"):
        raise FdidxError(f"There is no scorer {name}. Use offline, gemini, gemini:MODEL or openai:MODEL.")
    if not 1 <= options.concurrency <= 512:
        raise FdidxError("`concurrency` must be from 1 to 512.")
    if not all(number >= 0 for number in (options.max_cost or 0, *(options.price or ()))):
        raise FdidxError("`max_cost` and `price` cannot be negative.")
    from fdidx.density.llm.driver import LlmScorer
    from fdidx.density.llm.provider import Provider

    provider: Provider
    if kind == "gemini":
        from fdidx.density.llm.gemini import Gemini

        provider = Gemini(model, options.llm_url)
    else:
        require_extra("openai", "The scorer openai")
        from fdidx.density.llm.openai import OpenAiCompatible

        provider = OpenAiCompatible(model, options.llm_url)
    return LlmScorer(provider, options.concurrency, options.max_cost, options.price, options.batch)
