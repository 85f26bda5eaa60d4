"""Sentences, clauses and words, by rules that ignore how a text is formatted."""

import re

Span = tuple[int, int]

# One character for one, so that places in the result are places in the original.
_PLAIN = dict(zip("‐‑‒–—―−﹣－·’‘“”", "---------.''\"\"", strict=True))
_FANCY = re.compile(f"[{''.join(_PLAIN)}]")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")
WORD = re.compile(r"\w+(?:[.,]\d+|'\w+)*")
_ASCII_WORD = re.compile(WORD.pattern, re.ASCII)  # The same, but faster.
BRACKETED = re.compile(r"\([^()]*\)")

_LABEL_WORD = (
    "(?:abstract|aims?|analys[ie]s|approach|assessments?|authors?'?s?'?|background|bottom|characteristics"
    "|clinical|collection|conclusions?|context|criteria|data|design|discussion|eligibility|endpoints?"
    "|evidence|exposures?|extraction|findings?|funding|goals?|hypothesis|implications|importance"
    "|interpretation|interventions?|introduction|key|language|limitations?|line|main|materials?"
    "|measurements?|measures?|messages?|methodology|methods?|objectives?|outcomes?|participants|patients"
    "|plain|population|primary|principal|purpose|quality|questions?|rationale|recent|registration|relevance"
    "|research|results?|review|reviewers?'?s?'?|search|secondary|selection|settings?|significance|sources?"
    "|strategy|study|subjects|summary|synthesis|trial|unlabell?ed)"
)
_LABEL = rf"(?i:{_LABEL_WORD}(?:(?:\s+(?:and|&|of(?:\s+the)?)\s+|\s*[,/]\s*|\s+){_LABEL_WORD}){{0,5}}?)"
# A label ends in a colon or a full stop, or is followed by the capital that starts its section.
# "Patients" or "Trial" before a capital or a number is more often the start of a sentence.
_LEAD = re.compile(
    r"(?:[\s•▪●*#_\ufeff\u200b]++|-\s|(?=[A-Za-z])(?:"
    rf"{_LABEL}[*_]*+\s*+(?::|\.(?!\S))"
    r"|[A-Z][A-Z' /&,]{7,60}:"
    rf"|(?=[A-Z])(?!(?:Patients|Participants|Subjects|Trial|Study|Data|Clinical|Primary)\s+[A-Z\d][^a-z])"
    rf"{_LABEL}[*_]*+(?=\s++(?!(?i:and|of|{_LABEL_WORD})\s*+(?::|\s[A-Z]{{2}}))(?:[A-Z\d]|-\s))"
    r"))*+"
)
_END = re.compile(r"""[.!?。](?:(?<=。)|["')\]]{0,3}(?=\s|$))|[•▪●]""")
_ABBREVIATION = re.compile(
    r"(?<![\w/])(?:(?i:vs|e\.g|i\.e|cf|approx|ca|figs?|dr|mrs?|prof|st|jr|incl|resp|viz|spp?|[a-z]\.[a-z]))$"
)
_SHORT_FORM = re.compile(r"(?<!\w)(?i:[a-z]|al|etc|no|inc|ltd|min|max|mg|vol|ref|wk|hr|mo|yr)$")
_CONTINUES = re.compile(r"\s+[a-z\d(]")
_TURNS = frozenset("although but though whereas while whilst".split())
_CLAUSE_END = re.compile(
    r"\((?:[^()]{1,400}+|\([^()]{0,200}+\)){0,8}+\)|\[[^\[\]]{0,400}+\]"
    rf"|(?P<turn>;\s|,?\s(?:{'|'.join(sorted(_TURNS))})\s)"
)
_MIN_CLAUSE_WORDS = 3


class Passage:
    """A sentence or a clause, with its place. `said` is the set of its words."""

    __slots__ = ("end", "said", "start", "text", "words")

    def __init__(self, whole: str, start: int, end: int) -> None:
        self.start, self.end = start, end
        self.text = " ".join(whole[start:end].split())
        self.words = words(self.text)
        self.said = frozenset(self.words)


def plain(text: str) -> str:
    """The text with ASCII hyphens, quotes and decimal points, at the same length."""
    return text if text.isascii() else _FANCY.sub(lambda match: _PLAIN[match[0]], text)


def visible(text: str) -> str:
    return text if text.isascii() else _INVISIBLE.sub("", text)


def sentences(text: str) -> list[Span]:
    """The sentences of a `plain` text, without section labels. A line break is only a space."""
    spans: list[Span] = []
    start = _past_lead(text, 0)
    for end in _END.finditer(text):
        at = end.start()
        if at < start:
            continue
        if text[at] == "." and (
            _ABBREVIATION.search(text, max(at - 7, 0), at)
            or (_CONTINUES.match(text, at + 1) and _SHORT_FORM.search(text, max(at - 4, 0), at))
        ):
            continue
        spans.append((start, at if text[at] in "•▪●" else end.end()))
        start = _past_lead(text, end.end())
    if start < len(text):
        spans.append((start, len(text.rstrip())))
    return spans


def is_label_word(word: str) -> bool:
    """Whether a word in lower case is one that section labels are made of."""
    return bool(re.fullmatch(_LABEL_WORD, word))


def _past_lead(text: str, at: int) -> int:
    lead = _LEAD.match(text, at)
    return lead.end() if lead else at


def clauses(text: str, sentence: Passage) -> list[Passage]:
    """The clauses of a sentence of the text. It is cut where it turns, outside any brackets."""
    if _TURNS.isdisjoint(sentence.said) and ";" not in sentence.text:
        return [sentence]
    found = []
    start, end = sentence.start, sentence.end
    for cut in _CLAUSE_END.finditer(text, start, end):
        if cut["turn"]:
            before = text[start : cut.start()].split(maxsplit=_MIN_CLAUSE_WORDS)
            after = text[cut.end() : min(end, cut.end() + 200)].split(maxsplit=_MIN_CLAUSE_WORDS)
            if min(len(before), len(after)) >= _MIN_CLAUSE_WORDS:
                found.append(Passage(text, start, cut.start()))
                start = cut.end()
    return [*found, Passage(text, start, end)] if found else [sentence]


def words(text: str) -> list[str]:
    """The one token rule: runs of letters and digits, with a number such as 1,200.5 as one."""
    return _ASCII_WORD.findall(text.lower()) if text.isascii() else WORD.findall(visible(text).lower())


def token_count(text: str) -> int:
    text = plain(text)
    return sum(len(words(text[start:end])) for start, end in sentences(text))
