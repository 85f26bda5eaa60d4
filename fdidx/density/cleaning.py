"""Undoing what markup, exports and PDFs do to a text, and finding places in the original again."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Container
from functools import partial
from itertools import takewhile
from operator import eq

from fdidx.density.sentences import Span, is_label_word, plain

Replace = Callable[[re.Match[str]], str]

_ENTITY = re.compile(r"&(?:amp;)?(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z]\w{1,30});")
_ATTRIBUTES = r"""(?:\s+[\w:.-]{1,60}+\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))*+\s*+/?>"""
_MARKUP = re.compile(
    r"<(?:!--[^<>]*+>"
    rf"|(?:\w+:)?(?P<unread>script|style|xref){_ATTRIBUTES}[^<]*+</[\w:]+>"
    rf"|(?P<closing>/?)(?:\w{{1,20}}:)?(?P<tag>[A-Za-z][\w-]{{0,30}}+){_ATTRIBUTES})"
)
_INLINE_TAGS = frozenset(
    "a abbr b bold code em ext-link font i italic mark monospace named-content sc small span strong "
    "styled-content sub sup u underline".split()
)
_HEADING_TAGS = frozenset("h1 h2 h3 h4 h5 h6 label title".split())
_ODD_SPACE = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")
_UNSEEN = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff*](?:(?<=\u00ad)\\s++)?")
_LIGATURE = re.compile(r"(?<![A-Za-z])([A-Za-z]{0,30}+)( ?)([ﬀ-ﬄ]|(?<!\S)f(?:f[il]?|[il])(?!\w))( ?)([a-z]{0,30}+)")
_LIGATURE_SIGN = re.compile(r" f(?:f[il]?|[il]) ")
_BROKEN_WORD = re.compile(r"-(?<=[a-z]-)\s++(?!(?:and|or|to|vs|versus)\b)(?=([a-z]{2,30}))")
_LAST_WORD = re.compile(r"[A-Za-z]*$")
_THOUSANDS = re.compile(r"\d(?<![\w.,].)\d{0,2}(?:\s{1,2}\d{3}){1,3}(?![.,]?\d|%)")
# A full stop with something in place of the space after it: nothing, Ovid's comma, or a citation's number.
_GLUED = re.compile(
    r"\.(?:(?<=[a-z]{2}\.)|(?<=[\d%)\]]\.))"
    r"(?:(?=[A-Z][A-Za-z]|©)|,(?=\s+[A-Z]{4})|(?<!\d\.)\^?[\d¹²³⁰-⁹]{1,3}(?:[,-]\d{1,3}){0,9}(?=\s+[A-Z]|\s*$))"
)
# A capital or a digit in the middle of a word, as in "ResultsWe" and "METHODSWe".
_GLUED_START = re.compile(r"[A-Z0-9](?<=[A-Za-z]{4}.)(?:(?<=[a-z].)|(?=[a-z]))")


class CleanText:
    """`text` is the original as plain prose. `words` are known ones, which tell where a broken word ends."""

    def __init__(self, original: str, words: Container[str]) -> None:
        self.text = original
        self._passes: list[_Pass] = []
        if "&" in self.text:
            self._replace(_ENTITY, lambda entity: html.unescape(f"&{entity[1]};"))
        if "<" in self.text:
            self._replace(_MARKUP, _without_markup)
        if not self.text.isascii():  # One character for one, so no place moves.
            self.text = _ODD_SPACE.sub(" ", plain(self.text))
        if not self.text.isascii() or "*" in self.text:
            self._replace(_UNSEEN, lambda _: "")
        if _LIGATURE_SIGN.search(self.text) or any(ligature in self.text for ligature in "ﬀﬁﬂﬃﬄ"):
            self._replace(_LIGATURE, partial(_without_ligature, words=words))
        self._replace(_BROKEN_WORD, partial(_hyphen_or_none, words=words))
        self._replace(_THOUSANDS, lambda number: ",".join(number[0].split()))
        self._replace(_GLUED, lambda _: ". ")
        self._replace(_GLUED_START, _after_any_label)

    def in_original(self, start: int, end: int) -> Span:
        """Where a stretch of `text` came from."""
        for each in reversed(self._passes):
            start, end = each.origin(start)[0], each.origin(end - 1)[1]
        return start, end

    def _replace(self, pattern: re.Pattern[str], replace: Replace) -> None:
        if pattern.search(self.text):
            self._passes.append(_Pass(self.text, pattern, replace))
            self.text = self._passes[-1].text


class _Pass:
    """One pattern's replacements, and where each stood before."""

    def __init__(self, before: str, pattern: re.Pattern[str], replace: Replace) -> None:
        self._starts = [0]
        self._changes = [(0, 0, 0)]
        """For each start in the new text: where the replacement ends, and the span that it replaced."""
        shift = 0

        def recorded(match: re.Match[str]) -> str:
            nonlocal shift
            new = replace(match)
            start, end = match.span()
            # What stays as it was keeps its own places.
            start += len(list(takewhile(bool, map(eq, match[0], new))))
            self._starts.append(start + shift)
            shift += len(new) - len(match[0])
            self._changes.append((end + shift, start, end))
            return new

        self.text = pattern.sub(recorded, before)

    def origin(self, at: int) -> Span:
        """What the character at a place was made from."""
        new_end, old_start, old_end = self._changes[bisect_right(self._starts, at) - 1]
        if at < new_end:
            return min(old_start, old_end - 1), old_end  # What was only put in belongs to the character before.
        old = old_end + at - new_end
        return old, old + 1


def _without_markup(match: re.Match[str]) -> str:
    """A block's edge becomes a bullet, which ends a sentence, and a heading becomes a section label."""
    tag = (match["tag"] or "").lower()
    if tag == "sup" and not match["closing"]:
        return "^"
    if not tag or tag in _INLINE_TAGS:
        return ""
    if tag in _HEADING_TAGS and match["closing"]:
        return ": "
    return " " if tag in ("br", "td", "th") else " • "


def _without_ligature(match: re.Match[str], words: Container[str]) -> str:
    """Text from a PDF often has a space on one side of a ligature or both, inside a word or at its edge."""
    left, gap_before, ligature, gap_after, right = match.groups()
    letters = unicodedata.normalize("NFKC", ligature)
    whole = left + letters + right
    if whole.lower() in words:
        return whole
    starts_word = left.lower() in words and not letters.startswith("ff")
    ends_word = letters == "ff" and right in words
    return left + gap_before * starts_word + letters + gap_after * (ends_word or not right) + right


def _hyphen_or_none(match: re.Match[str], words: Container[str]) -> str:
    """A line's end can break "placebo", and also "double-blind", which keeps its hyphen."""
    left, right = _word_before(match), match[1]
    return "-" if left in words and right in words and left + right not in words else ""


def _after_any_label(match: re.Match[str]) -> str:
    return f": {match[0]}" if is_label_word(_word_before(match)) else match[0]


def _word_before(match: re.Match[str]) -> str:
    found = _LAST_WORD.search(match.string, max(match.start() - 30, 0), match.start())
    return found[0].lower() if found else ""
