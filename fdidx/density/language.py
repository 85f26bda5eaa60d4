"""Telling English from other languages."""

import re
from itertools import chain

from fdidx.density import lexicon

_ENGLISH = (lexicon.FUNCTION | lexicon.VERBS | lexicon.COMPARISONS) - lexicon.SHARED
_NOT_LATIN = re.compile(r"[^\u0000-\u024f\W\d]")
_FEWEST_ENGLISH_WORDS = 5


def english_part(text: str, sentences: list[list[str]]) -> list[bool] | None:
    """Given each sentence's words, which sentences to read: all, the English ones of a mixed text, or none."""
    all_words = list(chain.from_iterable(sentences))
    may_be_mixed = not lexicon.FOREIGN.isdisjoint(all_words) or (not text.isascii() and _NOT_LATIN.search(text))
    if not (may_be_mixed and any(map(_is_foreign, sentences))):
        return [True] * len(sentences) if _may_be_english(all_words) else None
    english = [_count(words, _ENGLISH) for words in sentences]
    kept = [count > _count(words, lexicon.FOREIGN) for count, words in zip(english, sentences, strict=True)]
    evidence = sum(count for count, is_kept in zip(english, kept, strict=True) if is_kept)
    return kept if evidence >= _FEWEST_ENGLISH_WORDS else None


def _is_foreign(words: list[str]) -> bool:
    """A name such as "van der Berg" has some foreign words, but an English sentence has more of its own."""
    if not lexicon.FOREIGN.isdisjoint(words) and _count(words, lexicon.FOREIGN) > _count(words, _ENGLISH) + 1:
        return True
    letters = "".join(words)
    return not letters.isascii() and len(_NOT_LATIN.findall(letters)) > 0.3 * len(letters)


def _may_be_english(words: list[str]) -> bool:
    """False only on evidence of another language: a list of numbers is readable, and has no claims."""
    if not words:
        return False
    english = _count(words, _ENGLISH)
    if english > 0.15 * len(words):
        return True
    prose = sum(map(str.isalpha, words))
    is_mostly_prose = prose >= max(12, 0.8 * len(words))
    return _count(words, lexicon.FOREIGN) <= english and (english >= 0.03 * prose or not is_mostly_prose)


def _count(words: list[str], among: frozenset[str]) -> int:
    return sum(map(among.__contains__, words))
