"""The measured quantities in a clause. Each is a claim of its own, since each can be checked alone."""

import re
from collections.abc import Iterator

from fdidx.density.claims import Claim

_N = r"-?(?:\d{1,12}(?:[.,]\d{1,12}){0,4}|\.\d{1,12})"
_IS = r"\s*+(?:[\[(][A-Za-z]{1,5}[\])]\s*+)?(?:[=:,]|of|was)?\s*+"
_RANGE = rf"{_N}\s*+%?\s*+(?:to|-|,|;)\s*+{_N}%?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_NUMBER_WORDS = frozenset(
    """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety""".split()
)
_SPELLED = rf"(?i:(?:{'|'.join(sorted(_NUMBER_WORDS))})(?:-[a-z]{{3,5}}(?=\s))??)"
_COUNTED = (
    "(?i:participants|patients|subjects|people|persons|individuals|women|men|children|infants|adults|babies"
    "|adolescents|volunteers|cases|controls|trials?|stud(?:y|ies)|rcts?|cent(?:er|re)s|hospitals|events"
    "|deaths|eyes|mice|rats|students|samples|neonates|pregnancies|smokers)"
)
_UNIT = (
    r"(?i:[mµμunpk]?(?:g|l|mol|m|gy)|mcg|iu|cm|mm\s?hg|kcal|bpm|k?hz|units?|points?|°\s?c|meq|db"
    r"|(?:milli|micro|kilo)?(?:gram|lit(?:er|re))s?)"
)

# In order: the first that matches at a place wins. The number is the kind's `prob_fact`.
_KINDS: dict[str, tuple[float, str]] = {
    "interval": (
        0.7,
        rf"(?:9\d\s*+%\s*+)?(?:CIs?|CrI|IQR|(?i:confidence\s+intervals?|interquartile\s+range))"
        rf"{_IS}[\[(]?{_RANGE}",
    ),
    "effect": (
        0.7,
        r"(?:a?(?:RR|OR|HR)|[SW]?MD|RD|IRR|ARR|NNT[BH]?|AUC|[rdβ](?=\s*=)"
        rf"|(?i:(?:risk|odds|hazard|rate)\s+ratio|relative\s+risk|(?:mean|risk)\s+difference)){_IS}{_N}",
    ),
    "p_value": (1.0, rf"[Pp](?:[\s-]+values?)?\s*+(?:[=<>≤≥]{{1,2}}|less\s+than)\s*+{_N}"),
    "spread": (0.6, rf"(?:SD|SEM?|I\^?[2²]|±|\+/-){_IS}{_N}%?"),
    # Not figures: prices, dates, times of day, telephone numbers, pointers, and the level of an interval.
    "noise": (
        0.0,
        rf"[$€£¥]\s*+{_N}(?:\s*+-\s*+{_N})?|(?:USD|EUR|GBP)\s*+{_N}"
        rf"|{_N}\s*+(?:[mb]illion\s+)?(?:dollars|euros?|pounds\s+sterling|cents|USD|EUR|GBP|€|%\s+(?:off|discount)\b)"
        rf"|(?:\d\d?(?:st|nd|rd|th)?\s+)?{_MONTH}\s+\d{{1,4}}(?:st|nd|rd|th)?(?:,\s+\d{{4}})?|\d\d?\s+{_MONTH}\b"
        r"|\d{1,4}(?:[-/]\d{1,4}){2,3}|\d{3}-\d{4}\b|\d\d?:\d\d|\d\d?\s*+[ap]\.?m\b|9[05]\s*+%\s*+(?:CI|(?i:confidence))"
        r"|\[[\d,\s-]{1,40}\]|\(\d\d?\)"
        r"|(?i:type|stage|phase|grade|table|figure|fig\.|issue|page|version|chapter|room|step)\s+\d{1,4}",
    ),
    "sample": (
        0.5,
        rf"[Nn]\s*+=\s*+{_N}|(?:{_N}|{_SPELLED})\s+(?:[A-Za-z-]{{3,20}}\s+){{0,2}}?{_COUNTED}\b",
    ),
    "proportion": (
        0.6,
        rf"{_N}(?:\s*+(?:-|to)\s*+{_N})?\s*+(?:%|(?i:per\s?cent)|-?\s?fold\b|times\b)"
        rf"|{_N}(?:\s*+/\s*+|\s+(?:out\s+of|of|per|in)\s+)(?!(?:19|20)\d\d\b){_N}",
    ),
    "dose": (0.7, rf"{_N}(?:\s*+(?:-|to)\s*+{_N})?[\s-]*+{_UNIT}\b(?:/\w{{1,6}}){{0,2}}"),
    "duration": (
        0.7,
        rf"(?:{_N}|{_SPELLED})(?:\s*+(?:-|to)\s*+{_N})?[\s-]*+"
        r"(?i:(?:second|minute|hour|day|week|month|year)s?|min|h|wks?|yrs?)\b",
    ),
    "year": (0.0, r"(?:1[89]|20)\d\d(?![.,]?\d)"),
    "value": (0.7, r"-?\d{0,12}\.\d{1,12}"),
    "count": (0.5, rf"{_N}(?!\w)"),
}
# Few words can start a figure. Ruling the rest out first makes the search three times as fast.
_MAY_START = (
    r"(?=[^a-z\s]|[a-z][^a-z]|t(?:w|h[ri]r?[et]|en|yp|ab)|f(?:ou|i[vfg]|ort)|s(?:ix|ev|tag|tep)|e(?:igh|le)"
    r"|nin|one|conf|interq|r(?:isk|ate|ela|oom)|odds|haz|mean|p(?:ha|age)|grade|issue|vers|chap)"
)
_FIGURE = re.compile(
    rf"(?:(?<![\w.])|(?=[±+])){_MAY_START}(?<![A-Za-z]-)(?:"
    + "|".join(f"(?P<{kind}>{pattern})" for kind, (_, pattern) in _KINDS.items())
    + ")"
)
_DIGIT = re.compile(r"\d")
_LIST_GAP = re.compile(r"[\s,;|]*+(?:and\s*+)?")
_LONGEST_LIST = 4

STATISTICS = frozenset({"interval", "effect", "p_value", "spread", "sample"})


def figures(text: str, start: int, end: int, said: frozenset[str]) -> Iterator[Claim]:
    """The figures in a clause whose words are `said`. A bare list of numbers has none."""
    if _NUMBER_WORDS.isdisjoint(said) and not _DIGIT.search(text, start, end):
        return
    runs: list[list[re.Match[str]]] = [[]]
    for match in _FIGURE.finditer(text, start, end):
        run = runs[-1]
        if run and (match.lastgroup in STATISTICS or not _LIST_GAP.fullmatch(text, run[-1].end(), match.start())):
            runs.append(run := [])
        run.append(match)
    for match in (match for run in runs if len(run) <= _LONGEST_LIST for match in run):
        if prob_fact := _KINDS[kind := str(match.lastgroup)][0]:
            yield Claim(match[0], match.start(), match.end(), prob_fact, kind)
