"""A question's terms, and which of them some texts have."""

import html
import re
import string
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import dropwhile

import numpy as np

from fdidx.density import finding_model, lexicon
from fdidx.density.sentences import plain
from fdidx.quoting import synonyms
from fdidx.records import Floats

Forms = list[tuple[bytes, int]]
"""Stems, synonyms and abbreviations as they stand in a normalised text, each with the number of its term."""

_SIGNS = (string.punctuation + string.whitespace).encode()
_SPACE_FOR_SIGNS = bytes.maketrans(_SIGNS, b" " * len(_SIGNS))
_ENDING = re.compile(r"(?<=\w{4})(?:ations?|ions?|ments?|ities|ity|ies|ing|ive|ed|es|al|ic|ia|is|us|um|[aesy])$")
_UNIT_AFTER_NUMBER = re.compile(r"(?<=\b\d)(?=[^\W\d])|(?<=\b\d\d)(?=[^\W\d])|(?<=\b\d{3})(?=[^\W\d])")
_ONE_OF_A_FAMILY = re.compile(r"(?:vitamin|hepatitis|influenza|type|factor|omega) (?:[a-z]\d{0,2}|\d{1,2}|ii)\b")
_TERM = re.compile(rf"{_ONE_OF_A_FAMILY.pattern}|\S+")
_IDEOGRAPH = re.compile("[\u3001-\u9fff\uff01-\uff1f]")
_SHORTEST_STEM = 4
_MOST_TERMS = 60
_CAPITALS = re.compile("[A-Z][A-Z]+")
_DEFINED = re.compile(r"\(([A-Z][A-Za-z]{0,4}[A-Z])s?\)")
_STATISTICS = ("CI", "HR", "MD", "OR", "RR", "SD", "SE")  # They are in nearly every paper, whatever else they spell.
_COMMON_WEIGHT = 0.4
# The words that ask, as against those that say about what.
_ASKING = lexicon.FUNCTION | frozenset(
    """affect affects am among associated association bad benefit benefits best better cause caused causes compare
    compared comparing comparison could decrease decreases differ difference effect effective effectiveness effects
    efficacy evidence find get good group groups help helpful helps higher impact improve improves increase increases
    info information know like lower lowers many me much my need people please possible reduce reduces risk risks
    s same someone take taking tell us use used useful using versus vs want why work works""".split()
)
_OPEN_QUESTION = re.compile(r"\W*(?:what|how|when|where|who|why|which|my|i|(?:can|should|do|am) i)\b", re.IGNORECASE)
_OUTCOME = re.compile(
    r"\b(?:(?:effects?|impact) of .{1,300}? on"
    r"|affects?|causes?|(?:de|in)creases?|improves?|lowers?|prevents?|reduces?) "
    r"(.{1,300}?)(?:\b(?:compared|versus|vs|than)\b|\?|$)",
    re.IGNORECASE | re.DOTALL,
)
_DEFINITION = re.compile(r"\W*what (?:is|are) (?!the\b)", re.IGNORECASE)
_ABOUT_RESULTS = re.compile(
    r"\b(?:(?<!side.)effects?|effective\w*|efficacy|evidence|impact|benefits?|outcomes?|results?|risks?|rates?"
    r"|compar\w+|versus|vs|than|better|best|reduc\w+|improv\w+|affects?|increas\w+|trials?|stud\w+|accura\w+"
    r"|sensitiv\w+|associat\w+|differ\w+|harms?|incidence|prevalence|mortality)\b",
    re.IGNORECASE,
)
_ABOUT_REMEDIES = re.compile(r"\b(?:helps|works|(?:prevent|treat|cure|relieve|ease|lower)s?)\b", re.IGNORECASE)


class Question:
    """What a question is about. A term weighs less if most clinical papers have it."""

    def __init__(self, text: str) -> None:
        said = _TERM.findall(_UNIT_AFTER_NUMBER.sub(" ", _spaced(html.unescape(text)).decode()))
        asked = [word for word in said if word not in _ASKING] or said
        words_by_stem: dict[bytes, str] = {}
        for word in asked:
            words_by_stem.setdefault(_stem(word), word)
        self.text = text
        self.terms = list(words_by_stem.values())[:_MOST_TERMS]
        self.weights = np.array([_COMMON_WEIGHT if _is_common(term) else 1.0 for term in self.terms])
        self._shares = self.weights / max(self.weights.sum(), _COMMON_WEIGHT)
        self.is_exact = np.array([bool(_ONE_OF_A_FAMILY.fullmatch(term)) for term in self.terms], bool)
        """For each term, whether it is one such as "vitamin A", for which no other will do."""
        self.wants_findings = not _OPEN_QUESTION.match(text) or bool(_ABOUT_RESULTS.search(text))
        """If not, it asks what something is, or how to do it."""
        self.wants_a_definition = not self.wants_findings and bool(_DEFINITION.match(text))
        normal = _normal(text)
        asks_about_harms = any(_stem(name) in normal for name in synonyms.HARM)
        self.takes_findings = self.wants_findings or asks_about_harms or bool(_ABOUT_REMEDIES.search(text))
        """A study answers "What helps?" at least as well as a page does."""
        self._is_ascii = plain(text).isascii()
        stems = list(words_by_stem)[:_MOST_TERMS]
        self._forms = [(stem, term) for term, stem in enumerate(stems)] + _synonyms(normal, stems)
        self._initials = _initials(said, self.terms)
        outcome = _OUTCOME.search(text)
        self.is_outcome = self.terms_in([outcome[1] if outcome else ""])[0]
        """1 for each term that names what is measured."""

    def mentions(self, texts: Sequence[str]) -> tuple[Floats, Forms]:
        """A row for each of a document's texts, with how often it has each term; and the forms in which it has any."""
        normals = [_normal(text, self._is_ascii) for text in texts]
        whole = b"".join(normals)
        forms = [(form, term) for form, term in self._forms + self._abbreviations(" ".join(texts)) if form in whole]
        rows = [[0] * len(self.terms) for _ in texts]
        for row, normal in zip(rows, normals, strict=True):
            for form, term in forms:
                row[term] += normal.count(form)
        return np.array(rows, float), forms

    def terms_in(self, texts: Sequence[str], forms: Forms | None = None) -> Floats:
        """A row for each text, with 1 for each term that it has. Given its document's forms, this is quicker."""
        found = np.zeros((len(texts), len(self.terms)))
        for row, text in enumerate(texts):
            normal = _normal(text, self._is_ascii)
            for form, term in self._forms if forms is None else forms:
                if form in normal:
                    found[row, term] = 1
        return found

    def share(self, has_terms: Floats) -> Floats:
        """How much of the question each row of `terms_in` covers, from 0 to 1."""
        return np.asarray(has_terms @ self._shares)

    def _abbreviations(self, text: str) -> Forms:
        """The question's own initials, and those that a text defines for its terms: "tranexamic acid (TXA)"."""
        found = {name: self._initials[name] for name in self._initials.keys() & _CAPITALS.findall(text)}
        for defined in _DEFINED.finditer(text):
            if defined[1] not in found and defined[1] not in _STATISTICS:
                spelt_out = _normal(_spelt_out(defined))
                found[defined[1]] = {term for form, term in self._forms if form in spelt_out}
        return [
            (_normal(name + plural), term)
            for name, terms in found.items()
            if name.lower() not in lexicon.FUNCTION
            for term in terms
            for plural in ("", "s")
        ]


def _spelt_out(defined: re.Match[str]) -> str:
    """The words before an abbreviation in brackets, from the one that has its first letter."""
    name = defined[1].lower()
    before = _spaced(defined.string[max(defined.start() - 80, 0) : defined.start()]).decode().split()
    return " ".join(dropwhile(lambda word: word[0] != name[0], before[-len(name) - 1 :]))


def _synonyms(question: bytes, stems: list[bytes]) -> Forms:
    """Other names for the question's terms, each with the number of a term that it stands for."""
    found = []
    for group, narrower in _stemmed_synonyms():
        for asked in (name for name in group if name in question):
            terms = [number for number, stem in enumerate(stems) if stem.strip() in asked or asked in stem]
            found += [(other, term) for other in group + narrower if other != asked for term in terms]
    return found


@cache
def _stemmed_synonyms() -> list[tuple[list[bytes], list[bytes]]]:
    """Each group, with the narrower names that also answer it."""
    kinds = list(map(_stem, synonyms.KINDS_OF_HARM))
    return [(list(map(_stem, group)), kinds if group is synonyms.HARM else []) for group in synonyms.GROUPS]


def _initials(said: list[str], terms: list[str]) -> dict[str, set[int]]:
    """The initials of each run of words, with and without its small words, and the terms that they stand for."""
    numbers = {term: number for number, term in enumerate(terms)}
    found: dict[str, set[int]] = defaultdict(set)
    for run in (said[start : start + length] for length in (2, 3, 4, 5) for start in range(len(said) - length + 1)):
        if run[0] in numbers and run[-1] in numbers:
            own = [word for word in run if word in numbers]
            for words in (run, own):
                found["".join(word[0] for word in words).upper()].update(numbers[word] for word in own)
    return {name: own for name, own in found.items() if name.isalpha() and name not in _STATISTICS}


def _spaced(text: str) -> bytes:
    if not text.isascii():
        text = _IDEOGRAPH.sub(r" \g<0> ", plain(text))
    return " ".join(text.lower().split()).encode(errors="replace").translate(_SPACE_FOR_SIGNS)


def _normal(text: str, only_ascii: bool = False) -> bytes:
    """Words between spaces, with British and American spellings alike. ASCII alone is much quicker."""
    words = text.encode("ascii", "replace").lower().translate(_SPACE_FOR_SIGNS) if only_ascii else _spaced(text)
    spaced = b" " + words + b" "
    return spaced.replace(b"ae", b"e").replace(b"oe", b"e").replace(b"our", b"or").replace(b"z", b"s")


def _stem(word: str) -> bytes:
    """What a text must have for a word: its start, or all of a short one."""
    if _ONE_OF_A_FAMILY.fullmatch(word):
        return _normal(word)
    stem = _ENDING.sub("", word)
    return _normal(stem).rstrip() if len(stem) >= _SHORTEST_STEM else _normal(stem)


def _is_common(word: str) -> bool:
    return word in finding_model.vocabulary() or word.isdigit()
