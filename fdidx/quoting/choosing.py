"""Filling a budget of words with the best quotes."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from fdidx.density.sentences import BRACKETED, Passage
from fdidx.quoting.chunks import SourceKey
from fdidx.quoting.citing import Citation
from fdidx.quoting.quotes import Placed, Quote
from fdidx.quoting.ranking import Scored
from fdidx.quoting.sources import Document

_CROWDING = 0.3
"""What a quote's score loses for each better one from its source."""
_FILLER = frozenset("a also an and furthermore moreover overall that the we found showed results this".split())
_WORD_OR_SIGN = re.compile(r"[<>≤≥]|-?\d+(?:[.,]\d+)*|\w+")


def chosen(
    scored: Sequence[Scored], citations: Mapping[SourceKey, Citation], words: int
) -> dict[SourceKey, list[Placed]]:
    """The sentences to quote from each source. With their headings, they have at most so many words."""
    sentences: dict[SourceKey, list[Placed]] = {}
    taken: set[Passage] = set()
    said: set[tuple[Document | None, tuple[str, ...]]] = set()
    for document, quote in _in_turns(scored):
        new = [each for each in quote.run if each.passage not in taken]
        cost = sum(len(each.text.split()) for each in new)
        source = quote.sentence.chunk.source_key
        if source not in sentences:
            cost += len(citations[source].heading(1).split())
        if not new or cost > words:
            continue
        gist = _gist(quote.sentence.passage.text)
        if (None, gist) in said or (document, gist) in said:
            continue
        sentences.setdefault(source, []).extend(new)
        words -= cost
        for each in new:
            taken.add(each.passage)
            said.add((None, _gist(each.passage.text)))
            said.add((document, _gist(BRACKETED.sub("", each.passage.text))))  # A paper repeats itself without figures.
    return sentences


def _in_turns(scored: Sequence[Scored]) -> list[tuple[Document, Quote]]:
    """Best first, where a source's later quotes give way to other sources' first."""
    taken = Counter[Document]()
    turns = []
    for each in scored:
        turns.append((each.score - _CROWDING * taken[each.document], each))
        taken[each.document] += 1
    return [(each.document, each.quote) for _, each in sorted(turns, key=lambda turn: -turn[0])]


def _gist(sentence: str) -> tuple[str, ...]:
    """What a repeat has too. One other word, number or sign makes another finding."""
    return tuple(word for word in _WORD_OR_SIGN.findall(sentence.lower()) if word not in _FILLER)
