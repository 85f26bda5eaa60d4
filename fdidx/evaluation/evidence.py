"""How often a prompt holds the evidence, against its length in words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fdidx.density.sentences import plain, words
from fdidx.evaluation.examples import SHOWN, Example, Listed
from fdidx.query.modes import MODES, Mode
from fdidx.query.options import SearchOptions
from fdidx.query.queries import Query
from fdidx.query.searcher import Searcher
from fdidx.quoting.chunks import Chunk
from fdidx.quoting.context import quoted
from fdidx.quoting.retrieving import SIZE, retrieved

BUDGETS = (100, 200, 400, 800, 1600)
EXAMPLES_AT = 200
CONTEXT = "context"
_HELD_SHARE = 0.8


@dataclass(frozen=True)
class EvidenceCurves:
    """`held` has, for the context and for plain chunks, the share of the queries at each budget of `words`."""

    queries: int
    words: tuple[int, ...]
    held: dict[str, list[float]]
    wins: list[Example]
    losses: list[Example]
    """Some queries whose evidence only one of the two held in 200 words."""


def holds(text: str, evidence: Iterable[str]) -> bool:
    """Whether a text has four fifths of the word trigrams of one of these passages. A shorter one must be whole."""
    said = words(plain(text))
    for passage in filter(None, (words(plain(each)) for each in evidence)):
        wanted = _runs(passage, min(len(passage), 3))
        if len(wanted & _runs(said, min(len(passage), 3))) >= _HELD_SHARE * len(wanted):
            return True
    return False


def in_order(chunks: Iterable[Chunk], budget: int) -> tuple[str, list[Chunk]]:
    """The first so many words of some chunks, with each document's title once; and the chunks that they reach."""
    said: list[str] = []
    reached: list[Chunk] = []
    for chunk in chunks:
        if len(said) >= budget:
            break
        if all(chunk.source_key != other.source_key for other in reached):
            said += chunk.title.split()
        said += chunk.text.split()
        reached.append(chunk)
    return " ".join(said[:budget]), reached


def measure_evidence(
    searcher: Searcher, queries: Sequence[Query], baseline: Mode, options: SearchOptions
) -> EvidenceCurves:
    """Compare each query's context with the chunks that a mode without FD* gives."""
    plain_mode = MODES[baseline].plain_mode
    for_context = retrieved(searcher, queries, replace(options, size=SIZE, rescale="calibrated"))
    plain_chunks = retrieved(searcher, queries, SearchOptions(mode=plain_mode, size=SIZE, filter=options.filter))
    by_context, by_chunks, examples = [], [], []
    at = BUDGETS.index(EXAMPLES_AT)
    for query in queries:
        contexts = [quoted(query.text, for_context[query.id], budget) for budget in BUDGETS]
        prompts = [in_order(plain_chunks[query.id], budget) for budget in BUDGETS]
        by_context.append([holds(context.text, query.evidence) for context in contexts])
        by_chunks.append([holds(text, query.evidence) for text, _ in prompts])
        reached = [Listed(rank, each.id, each.title) for rank, each in enumerate(prompts[at][1], 1)]
        cited = [Listed(source.number, source.id, source.title) for source in contexts[at].sources]
        examples.append(Example(query.text, float(by_chunks[-1][at]), float(by_context[-1][at]), reached, cited))
    held = {CONTEXT: by_context, f"{plain_mode} chunks": by_chunks}
    return EvidenceCurves(
        queries=len(queries),
        words=BUDGETS,
        held={name: np.mean(rows, axis=0).tolist() for name, rows in held.items()},
        wins=[each for each in examples if each.after > each.before][:SHOWN],
        losses=[each for each in examples if each.after < each.before][:SHOWN],
    )


def _runs(said: list[str], length: int) -> set[tuple[str, ...]]:
    return set(zip(*(said[start:] for start in range(length)), strict=False))
