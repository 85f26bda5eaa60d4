"""Whether a sentence states something, and how firmly."""

import re
from collections.abc import Iterable, Iterator

from fdidx.density import lexicon
from fdidx.density.sentences import Passage

_MODAL_MAY = re.compile(r"\bmay\b|^May [a-z]")


def assertions(sentences: Iterable[Passage]) -> Iterator[Passage]:
    """The sentences that state something, as against references, questions, aims, stories, advice or boilerplate."""
    follows_authors = False
    for sentence in sentences:
        if len(sentence.words) > 1 and lexicon.AUTHORS.fullmatch(sentence.text):
            follows_authors = True
        elif follows_authors:
            follows_authors = False  # This was the cited paper's title.
        elif len(sentence.words) > 2 and _asserts(sentence.text, sentence.said):
            yield sentence


def has_verb(sentence: Passage) -> bool:
    return not lexicon.VERBS.isdisjoint(sentence.said) or bool(lexicon.VERB_FORM.search(sentence.text))


def is_hedged(clause: Passage) -> bool:
    """Whether a clause says that something may be so."""
    hedges = lexicon.HEDGES & clause.said
    if "May" in clause.text and not _MODAL_MAY.search(clause.text):
        hedges -= {"may"}
    return bool(hedges) or lexicon.HEDGE_PHRASE.within(clause.text, clause.said)


def is_graded(clause: Passage) -> bool:
    """Whether a clause words a review's result as GRADE prescribes, with a hedge that gives its certainty."""
    return lexicon.GRADE.within(clause.text.lower(), clause.said)


def _asserts(sentence: str, said: frozenset[str]) -> bool:
    lower = sentence.lower()
    return not (
        "?" in sentence[-3:]
        or "©" in sentence
        or (lower.startswith("to ") and "," not in lower[:12] and lexicon.PAST.isdisjoint(said))
        or not lexicon.PERSONAL.isdisjoint(said)
        or lexicon.ANECDOTE.within(sentence, said)
        or lexicon.AIM.within(lower, said)
        or lexicon.BOILERPLATE.within(lower, said)
        or lexicon.CITATION.search(sentence)
    )
