"""Filling a budget of words with the best quotes."""

from collections import Counter
from collections.abc import Sequence

from fdidx.density import lexicon
from fdidx.density.sentences import Passage
from fdidx.quoting.citing import heading
from fdidx.quoting.ranking import Placed, Quote
from fdidx.quoting.sources import Document

_CROWDING = 0.4
"""What a quote's score loses for each better one from its source."""
_FURTHEST_BEHIND = 5.0
"""A quote that scores so much less than the best is about something else, and not worth its words."""
_NEGATIONS = frozenset("no not neither nor never none without cannot non".split())
_FILLER = frozenset("a also an and furthermore moreover overall that the we found showed results this".split())


def chosen(quotes: Sequence[Quote], words: int) -> dict[Document, list[Placed]]:
    """The sentences to quote from each source. With their headings, they have at most so many words."""
    sentences: dict[Document, list[Placed]] = {}
    said: list[Passage] = []
    for quote in _in_turns(quotes):
        held = sentences.get(quote.document, [])
        new = [each for each in quote.run if each not in held]
        cost = sum(len(each.text.split()) for each in new)
        if not held:
            cost += len(heading(quote.document, 1).split())
        if new and cost <= words and not any(repeats(quote.sentence.passage, other) for other in said):
            sentences[quote.document] = held + new
            said += [each.passage for each in new]
            words -= cost
    return sentences


def _in_turns(quotes: Sequence[Quote]) -> list[Quote]:
    """Those worth quoting, best first, where a source's later quotes give way to other sources' first."""
    taken = Counter[Document]()
    turns = []
    for quote in quotes:
        if quote.score < quotes[0].score - _FURTHEST_BEHIND:
            break
        turns.append((quote.score - _CROWDING * taken[quote.document], quote))
        taken[quote.document] += 1
    return [quote for _, quote in sorted(turns, key=lambda turn: -turn[0])]


def repeats(sentence: Passage, other: Passage) -> bool:
    """Whether a sentence says only what another does. One new word, number or negation makes it another finding."""
    if not sentence.said - _FILLER <= other.said or sentence.said & _NEGATIONS != other.said & _NEGATIONS:
        return False
    own, others = (
        [word for word in each.words if word not in lexicon.FUNCTION - _NEGATIONS] for each in (sentence, other)
    )
    remaining = iter(others)
    return all(word in remaining for word in own if word not in _FILLER)
