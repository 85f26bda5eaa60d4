"""A chunk's whole sentences: none that its edges have cut, and none that the splitter has broken."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from fdidx.density import finding_model, lexicon
from fdidx.density.cleaning import CleanText
from fdidx.density.sentences import Span, sentences
from fdidx.quoting.chunks import Chunk

_ENDS = re.compile(r"""[.!?。]["')\]]{0,3}$""")
_ENDS_IN_SHORT_FORM = re.compile(r"(?i:\b(?:vs|e\.g|i\.e|cf|approx|figs?|et al|no|dr))\.$")
_ENDS_IN_NUMBER = re.compile(r"\d\.$")
_OPENING = re.compile(r"""["'(]?([^\W\d_][\w-]*)\W*(\w?)""")
_OPENS_WITH_A_COUNT = re.compile(r"\d{1,4} (?!(?:and|at|in|of|or|to|vs|with)\b)[a-z]{4}")
_LONGEST_HEADING = 20
_GOES_ON = re.compile(r"\W*[a-z]+\b(?!-[A-Z])")
_BULLET = re.compile(r"[•▪●]|(?:^|\s)-\s")
_LIST = re.compile(r":\s*(?:$|[•▪●]|-\s)")
_CELL = re.compile(r"^[^A-Za-z\n]*\d[^A-Za-z\n]*\n", re.MULTILINE)
_LABEL = re.compile(r"[^\W\d]")
_TELLING_SHARE = 0.3


class Sentence(NamedTuple):
    """Its place is in the chunk's clean text."""

    text: str
    start: int
    end: int
    label: str
    """What stands between it and the sentence before, such as "Results:"."""
    is_whole: bool


class Splitter:
    """Reads each chunk in the light of all that were retrieved, which show how they were cut."""

    def __init__(self, chunks: Sequence[Chunk], question: str) -> None:
        self._chunks, self._question = chunks, question
        mid_sentence = sum(_shows_a_cut(chunk.text) for chunk in chunks)
        self._cuts_anywhere = mid_sentence >= _TELLING_SHARE * len(chunks)
        cut_openings = sum(bool(_GOES_ON.match(chunk.text)) and not has_cells(chunk.text) for chunk in chunks)
        self._opens_anywhere = self._cuts_anywhere and cut_openings > 1

    def split(self, chunk: Chunk) -> tuple[CleanText, list[Sentence]]:
        """The chunk as plain prose, and its sentences."""
        clean = CleanText(chunk.text, finding_model.vocabulary())
        text, spans = clean.text, _joined(clean.text)
        found: list[Sentence] = []
        for start, end in spans:
            own = text[start:end]
            label = text[found[-1].end if found else 0 : start]
            is_whole = self._ends_whole(own) if end == spans[-1][1] else _is_complete(own)
            found.append(Sentence(own, start, end, label, is_whole))
        if found and not (
            chunk.is_first or self._starts_whole(found[0], is_cut=not found[-1].is_whole and not has_cells(chunk.text))
        ):
            found[0] = found[0]._replace(is_whole=False)
        return clean, found

    def _ends_whole(self, last: str) -> bool:
        if self._cuts_anywhere and (_ENDS_IN_NUMBER.search(last) or not _ENDS.search(last)):
            return False  # A decimal or a list may go on.
        return _is_complete(last) and not _ENDS_IN_SHORT_FORM.search(last) and _open_brackets(last) <= 0

    def _starts_whole(self, first: Sentence, is_cut: bool) -> bool:
        if _LABEL.search(first.label) and not first.label.islower():
            return True
        if self._opens_anywhere:
            return False  # Nothing in "Group trials were searched" shows that "The Stroke" has been cut from it.
        if _GOES_ON.match(first.text) or _open_brackets(first.text.removesuffix(")")) < 0:
            return False
        opening = _OPENING.match(first.text)
        if not (is_cut or self._cuts_anywhere):
            return bool(opening or _OPENS_WITH_A_COUNT.match(first.text))
        if not opening or opening[1].islower():
            return False
        # A name or an abbreviation has its capital in mid-sentence too, as has "Group B".
        word, following = opening[1].lower(), opening[2]
        if not opening[1].istitle() and "-" not in word:
            return False
        return word in lexicon.FUNCTION or (following.islower() and self._is_ordinary(word))

    def _is_ordinary(self, word: str) -> bool:
        """Whether it is also written in lower case."""
        return word in lexicon.STOCK or f" {word}" in self._all_text

    @cached_property
    def _all_text(self) -> str:
        return " ".join(["", self._question, *(chunk.text for chunk in self._chunks)])


def _shows_a_cut(text: str) -> bool:
    """A few words with no full stop are a heading."""
    last = text.rstrip()[-1:]
    seems_cut = _GOES_ON.match(text) or (len(text) > _LONGEST_HEADING and (last.islower() or last == ","))
    return bool(seems_cut) and not has_cells(text)


def has_cells(text: str) -> bool:
    """Whether it holds a flattened table, which begins and ends as no sentence does."""
    return "\n" in text and len(_CELL.findall(text)) > 1


def _is_complete(text: str) -> bool:
    """A heading is not. A list is, with the words that lead to it."""
    return bool(_ENDS.search(text[-5:]) or (_LIST.search(text) and not text.rstrip().endswith(":")))


def _joined(text: str) -> list[Span]:
    """The sentences, where a list is one, and so is what only seemed to end."""
    spans: list[Span] = []
    has_capitals = not text.islower()
    leads_a_list = False
    for start, end in sentences(text):
        last_start, last_end = spans[-1] if spans else (0, 0)
        own = text[start:end]
        is_item = leads_a_list and _BULLET.search(text, last_end, start)
        closes_a_bracket = _open_brackets(own) < 0
        if spans and (is_item or closes_a_bracket or (has_capitals and _GOES_ON.match(own))):
            spans[-1] = last_start, end
        else:
            spans.append((start, end))
            leads_a_list = ":" in own and bool(_LIST.search(own))
    return spans


def _open_brackets(text: str) -> int:
    """Under 0 if more are closed than opened. A list's "1)" does not count."""
    opened = text.count("(") + text.count("[") - text.count(")") - text.count("]")
    return min(opened + len(re.findall(r"(?:^|\s)(?:\d|[a-h]|i+)\)\s", text)), 0) if opened < 0 else opened
