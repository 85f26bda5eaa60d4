"""The measured quantities in a sentence. Each can be a claim of its own, since each can be checked alone."""

import re
from typing import NamedTuple

from fdidx.density.lexicon import DESIGN
from fdidx.density.sentences import Passage

_N = r"-?(?:\d{1,12}(?:[.,]\d{1,12}){0,4}|\.\d{1,12})"
_IS = r"\s*+(?:[\[(][A-Za-z]{1,5}[\])]\s*+)?(?:[=:,]|of|was)?\s*+"
_RANGE = rf"{_N}\s*+%?\s*+(?:to|-|,|;)\s*+{_N}%?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_NUMBER_WORDS = frozenset(
    """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety""".split()
)
_SPELLED = rf"(?i:(?:{'|'.join(sorted(_NUMBER_WORDS))})(?:-[a-z]{{3,5}}(?=\s))??)"
_COUNTED_WORDS = frozenset(
    """participants patients subjects people persons individuals women men children infants adults babies adolescents
    volunteers cases controls trial trials study studies rct rcts centers centres hospitals events deaths eyes mice rats
    students samples neonates pregnancies smokers""".split()
)
_COUNTED = f"(?i:{'|'.join(sorted(_COUNTED_WORDS))})"
_UNIT = (
    r"(?i:[mµμunpk]?(?:g|l|mol|m|gy)|mcg|iu|cm|mm\s?hg|kcal|bpm|k?hz|units?|points?|°\s?c|meq|db"
    r"|(?:milli|micro|kilo)?(?:gram|lit(?:er|re))s?)"
)

# In order: the first that matches at a place wins.
_KINDS = {
    "interval": (
        rf"(?:9\d\s*+%\s*+)?(?:CIs?|CrI|IQR|(?i:confidence\s+intervals?|interquartile\s+range))"
        rf"{_IS}[\[(]?{_RANGE}"
    ),
    "effect": (
        r"(?:a?(?:RR|OR|HR)|[SW]?MD|RD|IRR|ARR|NNT[BH]?|AUC|[rdβ](?=\s*=)"
        rf"|(?i:(?:risk|odds|hazard|rate)\s+ratio|relative\s+risk|(?:mean|risk)\s+difference)){_IS}{_N}"
    ),
    "p_value": rf"[Pp](?:[\s-]+values?)?\s*+(?:[=<>≤≥]{{1,2}}|less\s+than)\s*+{_N}",
    "spread": rf"(?:SD|SEM?|I\^?[2²]|±|\+/-){_IS}{_N}%?",
    # Not figures: prices, dates, times of day, telephone numbers, pointers, and the level of an interval.
    "noise": (
        rf"[$€£¥]\s*+{_N}(?:\s*+-\s*+{_N})?|(?:USD|EUR|GBP)\s*+{_N}"
        rf"|{_N}\s*+(?:[mb]illion\s+)?(?:dollars|euros?|pounds\s+sterling|cents|USD|EUR|GBP|€|%\s+(?:off|discount)\b)"
        rf"|(?:\d\d?(?:st|nd|rd|th)?\s+)?{_MONTH}\s+\d{{1,4}}(?:st|nd|rd|th)?(?:,\s+\d{{4}})?|\d\d?\s+{_MONTH}\b"
        r"|\d{1,4}(?:[-/]\d{1,4}){2,3}|\d{3}-\d{4}\b|\d\d?:\d\d|\d\d?\s*+[ap]\.?m\b|9[05]\s*+%\s*+(?:CI|(?i:confidence))"
        r"|\[[\d,\s-]{1,40}\]|\(\d\d?\)"
        r"|(?i:type|stage|phase|grade|table|figure|fig\.|issue|page|version|chapter|room|step)\s+\d{1,4}"
    ),
    "sample": (rf"[Nn]\s*+=\s*+{_N}|(?:{_N}|{_SPELLED})\s+(?:[A-Za-z-]{{3,20}}\s+){{0,2}}?{_COUNTED}\b"),
    "proportion": (
        rf"{_N}(?:\s*+(?:-|to)\s*+{_N})?\s*+(?:%|(?i:per\s?cent)|-?\s?fold\b|times\b)"
        rf"|{_N}(?:\s*+/\s*+|\s+(?:out\s+of|of|per|in)\s+)(?!(?:19|20)\d\d\b){_N}"
    ),
    "dose": rf"{_N}(?:\s*+(?:-|to)\s*+{_N})?[\s-]*+{_UNIT}\b(?:/\w{{1,6}}){{0,2}}",
    "duration": (
        rf"(?:{_N}|{_SPELLED})(?:\s*+(?:-|to)\s*+{_N})?[\s-]*+"
        r"(?i:(?:second|minute|hour|day|week|month|year)s?|min|h|wks?|yrs?)\b"
    ),
    "year": r"(?:1[89]|20)\d\d(?![.,]?\d)",
    "value": r"-?\d{0,12}\.\d{1,12}",
    "count": rf"{_N}(?!\w)",
}
# Few words can start a figure. Ruling the rest out first makes the search three times as fast.
_MAY_START = (
    r"(?=[^a-z\s]|[a-z][^a-z]|t(?:w|h[ri]r?[et]|en|yp|ab)|f(?:ou|i[vfg]|ort)|s(?:ix|ev|tag|tep)|e(?:igh|le)"
    r"|nin|one|conf|interq|r(?:isk|ate|ela|oom)|odds|haz|mean|p(?:ha|age)|grade|issue|vers|chap)"
)
_FIGURE = re.compile(
    rf"(?:(?<![\w.])|(?=[±+])){_MAY_START}(?<![A-Za-z]-)(?:"
    + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items())
    + ")",
    re.ASCII,
)
_DIGIT = re.compile(r"\d")
_LIST_GAP = re.compile(r"[\s,;|]*+(?:and\s*+)?")
_LONGEST_LIST = 4
_NOT_FIGURES = ("noise", "year")

STATISTICS = frozenset({"interval", "effect", "p_value", "sample"})


_STATISTIC_WORDS = _COUNTED_WORDS | frozenset(
    """ahr aor arr auc ci cis cri difference hr interval intervals iqr irr md n nnt nntb nnth p r range ratio rd risk rr
    smd wmd""".split()
)
_DESIGN = re.compile(rf"\b(?:{'|'.join(sorted(DESIGN))})\b", re.IGNORECASE | re.ASCII)


class Figure(NamedTuple):
    start: int
    end: int
    kind: str


def may_hold_statistics(sentence: Passage) -> bool:
    """A quick test, which spares most sentences the search for figures."""
    return not _STATISTIC_WORDS.isdisjoint(sentence.said) or "=" in sentence.text or "OR" in sentence.text


def figures(text: str, sentence: Passage) -> list[Figure]:
    """The figures in a sentence of the text. A bare list of numbers has none."""
    if _NUMBER_WORDS.isdisjoint(sentence.said) and not _DIGIT.search(sentence.text):
        return []
    runs: list[list[Figure]] = [[]]
    for match in _FIGURE.finditer(text, sentence.start, sentence.end):
        figure, run = Figure(*match.span(), str(match.lastgroup)), runs[-1]
        if run and (figure.kind in STATISTICS or not _LIST_GAP.fullmatch(text, run[-1].end, figure.start)):
            runs.append(run := [])
        run.append(figure)
    return [figure for run in runs if len(run) <= _LONGEST_LIST for figure in run if figure.kind not in _NOT_FIGURES]


def design_feature(text: str, sentence: Passage) -> list[Figure]:
    """The first word in a sentence that tells a study's design, such as "randomised", if there is one."""
    place = not DESIGN.isdisjoint(sentence.said) and _DESIGN.search(text, sentence.start, sentence.end)
    return [Figure(*place.span(), "design")] if place else []
