"""Filling a budget of words with the best quotes."""

from collections import Counter
from collections.abc import Sequence

from fdidx.density import lexicon
from fdidx.density.sentences import Passage
from fdidx.quoting.citing import heading
from fdidx.quoting.quotes import Placed, Quote
from fdidx.quoting.ranking import Scored
from fdidx.quoting.sources import Document

_CROWDING = 0.3
"""What a quote's score loses for each better one from its source."""
_NEGATIONS = frozenset("no not neither nor never none without cannot non".split())
_FILLER = frozenset("a also an and furthermore moreover overall that the we found showed results this".split())


def chosen(scored: Sequence[Scored], words: int) -> dict[Document, list[Placed]]:
    """The sentences to quote from each source. With their headings, they have at most so many words."""
    sentences: dict[Document, list[Placed]] = {}
    said: list[Passage] = []
    for document, quote in _in_turns(scored):
        held = sentences.get(document, [])
        new = [each for each in quote.run if each not in held]
        cost = sum(len(each.text.split()) for each in new)
        if not held:
            cost += len(heading(document, 1).split())
        if new and cost <= words and not any(repeats(quote.sentence.passage, other) for other in said):
            sentences[document] = held + new
            said += [each.passage for each in new]
            words -= cost
    return sentences


def _in_turns(scored: Sequence[Scored]) -> list[tuple[Document, Quote]]:
    """Best first, where a source's later quotes give way to other sources' first."""
    taken = Counter[Document]()
    turns = []
    for each in scored:
        turns.append((each.score - _CROWDING * taken[each.document], each))
        taken[each.document] += 1
    return [(each.document, each.quote) for _, each in sorted(turns, key=lambda turn: -turn[0])]


def repeats(sentence: Passage, other: Passage) -> bool:
    """Whether a sentence says only what another does. One new word, number or negation makes it another finding."""
    if not sentence.said - _FILLER <= other.said or sentence.said & _NEGATIONS != other.said & _NEGATIONS:
        return False
    own, others = (
        [word for word in each.words if word not in lexicon.FUNCTION - _NEGATIONS] for each in (sentence, other)
    )
    remaining = iter(others)
    return all(word in remaining for word in own if word not in _FILLER)
