"""What must be quoted with a sentence, so that it cannot mislead."""

import re
from collections.abc import Iterator, Sequence

from fdidx.density import lexicon
from fdidx.density.assertions import has_verb
from fdidx.density.sentences import Passage
from fdidx.quoting.edges import Sentence, has_cells

_LONGEST_LEAD = 2
_FEWEST_WORDS = 3
_TURN = (
    r"(?:(?:however|but|yet|although|nevertheless|moreover|furthermore|also|similarly|in (?:addition|contrast)),? )?"
)
_KIND = r"(?:(?:absolute|adjusted|average|mean|median|observed|odds|hazard|overall|pooled|relative|risk|treatment) )*"
_MEASURE = (
    r"(?:association|benefit|change|decrease|difference|effect|estimate|figure|improvement|incidence|increase|level"
    r"|number|percentage|proportion|rate|ratio|reduction|result|risk|score|trend|value|hr|or|rr|md|smd)s?"
)
_VERB = r"(?:was|were|is|are|did|does|remained|persisted|reached|failed|disappeared|became|ranged|fell|rose)"
_REFERS_BACK = re.compile(
    rf"{_TURN}(?:(?:this|these|that|those|such)\b(?! (?:\S+ ){{0,3}}?(?:study|trial|review|analysis|paper|update)\b"
    r"| (?:who|with|in|receiving|treated|taking|assigned|randomi[sz]ed)\b)"
    r"|(?:it|they)\b(?! \w+ (?:\w+ ){0,2}(?:that|whether|if|to)\b)"
    r"|both (?:were|are|groups had \w+er)\b|none of (?:these|them)\b"
    r"|the (?:same|former|latter)\b|(?:a )?similar (?:\w+ )?(?:results?|findings?|patterns?|trends?)\b)"
    rf"|{_TURN}(?:[^,]{{1,80}}, )?(?:the|this|these) {_KIND}{_MEASURE} (?:\([^()]{{1,40}}\) )?"
    rf"(?:{_VERB}|(?:between|in|for) (?:the |both )?(?:\S+ ){{0,3}}(?:groups?|arms?) {_VERB})\b"
    r"|.{0,160}, this (?:equates|corresponds|translates|means|would|was|is)\b|.{0,120}\bin this (?:group|population)\b"
    r"|.{0,80}\b(?:corresponding|respective) (?:\w+ )?(?:figure|value|number|rate|proportion|percentage)s\b"
)
_QUALIFIES = re.compile(r"\b(?:(?:not|no|none|neither|failed|uncertain|low)\b|non-?significant|imprecis|disappear)")
_TESTED = re.compile(r"\bp ?[=<>]|\bci\b|confidence interval|significan")
_BARE_NULL = re.compile(r"\b(?:no|not) (?:statistically )?significant(?:ly)?(?! (?:\w+ )?(?:in|on|for|of)\b)\b")
_ON_CERTAINTY = re.compile(
    rf"{_TURN}(?:the )?(?:certainty|quality) of (?:the |this )?evidence (?:for this \w+ )?(?:was|is)\b"
    rf"|{_TURN}(?:the|this) evidence (?:is|was) (?:very |of )?(?:uncertain|low|very low)\W*(?:certainty|quality)?\W*$"
)
_NOT_ASSERTED = re.compile(r"hypothes|objective|\baims?\b|purpose|goal|question|myth", re.IGNORECASE)
_ARM = re.compile(r"\b(?:with|on|given|receiving|taking|than|versus|vs) (\w+)|(\w+) (?:group|arm)s?\b")
_MOST_ARMS = 3
_MEASURES_NOTHING = lexicon.FUNCTION | lexicon.STOCK | frozenset("day days month months week weeks year years".split())


def quotable_runs(sentences: Sequence[Sentence], passages: Sequence[Passage]) -> Iterator[tuple[int, range]]:
    """Each sentence that may be quoted, by its number, and the run of sentences that goes with it.

    That is those before it that say what it speaks of, and the one after it if that takes some of it back.
    """
    lower = [passage.text.lower() for passage in passages]
    leans = [_leans_on_the_last(text, passage) for text, passage in zip(lower, passages, strict=True)]
    usable = [_is_prose(sentence, passage) for sentence, passage in zip(sentences, passages, strict=True)]
    for number in range(len(sentences)):
        first = last = number
        while first >= 0 and leans[first] and number - first <= _LONGEST_LEAD:
            first -= 1
        if last + 1 < len(sentences) and _takes_back(lower[last + 1], leans[last + 1], lower[last]):
            last += 1
        if first >= 0 and not leans[first] and all(usable[first : last + 1]):
            yield number, range(first, last + 1)


def _leans_on_the_last(lower: str, passage: Passage) -> bool:
    if _REFERS_BACK.match(lower) or _ON_CERTAINTY.match(lower):
        return True
    subjects = set(filter(str.isalpha, passage.said - _MEASURES_NOTHING))
    if 0 < len(subjects) <= _MOST_ARMS and not all(map(str.isalpha, passage.said)):
        subjects -= {arm[1] or arm[2] for arm in _ARM.finditer(lower)}  # "There were 12 with aspirin": twelve what?
    return not subjects


def _takes_back(lower: str, leans: bool, before: str) -> bool:
    if "%" in before and not _TESTED.search(before) and _BARE_NULL.search(lower):
        return True
    turns = lower.startswith(("however", "but ", "yet ", "nevertheless"))
    return (leans or turns) and bool(_QUALIFIES.search(lower) or _ON_CERTAINTY.match(lower))


def _is_prose(sentence: Sentence, passage: Passage) -> bool:
    """As against a fragment, a question, a hypothesis without its label, a reference or a table."""
    if not sentence.is_whole or "?" in sentence.text[-3:] or _NOT_ASSERTED.search(sentence.label):
        return False
    if len(passage.words) < _FEWEST_WORDS and sentence.text.isascii():
        return False
    if "©" in sentence.text or lexicon.CITATION.search(sentence.text) or sentence.text.count("|") > 2:
        return False
    if has_cells(sentence.text):
        return False
    numbers = len(passage.words) - sum(map(str.isalpha, passage.words)) - passage.text.count("'")
    return numbers < 0.25 * len(passage.words) or (numbers < 0.65 * len(passage.words) and has_verb(passage))
