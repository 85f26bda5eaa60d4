"""One sentence's claims, and the `prob_fact` of each. The constants were chosen on the questions for tuning."""

from collections.abc import Iterator

from fdidx.density import finding_model, lexicon
from fdidx.density.assertions import has_verb, is_graded, is_hedged
from fdidx.density.figures import STATISTICS, Figure, design_feature, figures, may_hold_statistics
from fdidx.density.sentences import Passage, clauses

_FLOOR = 0.2
# A claim's `prob_fact` rises from the floor to this, as its sentence is more of a finding.
_CEILINGS = {"statement": 1.0, "p_value": 1.0, "effect": 0.25, "interval": 0.25}
# The model learned from trials, which mostly give P values. Reviews and cohorts report in these ways too.
_DEGREE_OF_AN_ESTIMATE = 0.55
_DEGREE_OF_A_CHANGE = 0.4
# Methods and tables are full of other quantities, so those are claims only in a finding, and only the first few.
_DEGREE_FOR_QUANTITIES = 0.3
_MOST_QUANTITIES = 7
_FULL_SUBSTANCE = 4
"""So many subject words and figures make a whole finding. With no subject word, there is only a stock phrase."""

_ALWAYS_CLAIMS = STATISTICS | {"design"}
_RESULTS = ("effect", "interval", "p_value")
_SAME_ANYWHERE = ("interval", "design", "sample")
"""These mean the same wherever they stand. The rest, such as "P < 0.05", belong to their sentence."""
_RESULT_WORDS = lexicon.FINDINGS | lexicon.COMPARISONS


def sentence_claims(text: str, sentence: Passage, seen: set[object]) -> Iterator[tuple[int, int, float, str]]:
    """The place, `prob_fact` and kind of each statement and figure. `seen` holds what the text has claimed so far."""
    content = sentence.said - lexicon.FUNCTION
    prose = frozenset(filter(str.isalpha, content))
    subjects = len(prose - lexicon.STOCK)
    if not subjects or len(prose) < 2 or content in seen:
        return
    is_table_row = prose in seen  # The same words again, with other numbers.
    seen.update((content, prose))

    learned = finding_model.degree(sentence)
    found = []
    if learned >= _DEGREE_FOR_QUANTITIES or may_hold_statistics(sentence) or _may_give_a_change(sentence):
        found = figures(text, sentence)[: len(prose)]
    statements = _statements(text, sentence, found)
    degree = 0.0
    if statements:
        degree = _degree(sentence, learned, found) * min((subjects + len(found)) / _FULL_SUBSTANCE, 1)
        if degree and (is_table_row or is_baseline_or_method(sentence)):
            degree = 0.0
        found += design_feature(text, sentence)

    for clause in statements:
        yield clause.start, clause.end, _prob_fact("statement", degree / len(statements)), "statement"
    room = _MOST_QUANTITIES if degree >= _DEGREE_FOR_QUANTITIES else 0
    for start, end, kind in found:
        if kind not in _ALWAYS_CLAIMS:
            if not room:
                continue
            room -= 1
        key = (None if kind in _SAME_ANYWHERE else content, *text[start:end].lower().split())
        if key not in seen:
            seen.add(key)
            yield start, end, _prob_fact(kind, degree), kind


def _degree(sentence: Passage, learned: float, found: list[Figure]) -> float:
    """How much of a finding a sentence is, by the model or by its figures."""
    degree = learned
    if kinds := {figure.kind for figure in found}:
        has_estimate = "effect" in kinds and not kinds.isdisjoint(("interval", "p_value"))
        if has_estimate or ("interval" in kinds and not _RESULT_WORDS.isdisjoint(sentence.said)):
            degree = max(degree, _DEGREE_OF_AN_ESTIMATE)
        elif "proportion" in kinds and _may_give_a_change(sentence):
            degree = max(degree, _DEGREE_OF_A_CHANGE)
    return degree


def is_baseline_or_method(sentence: Passage) -> bool:
    """Whether it says how groups began or were tested, which can look like a finding."""
    lower, said = sentence.text.lower(), sentence.said
    is_baseline = lexicon.BASELINE.within(lower, said) and lexicon.ADJUSTED.isdisjoint(said)
    return is_baseline or lexicon.METHOD.within(lower, said)


def _may_give_a_change(sentence: Passage) -> bool:
    is_a_rule = "if" in sentence.said  # "The dose was reduced by 50% if ..."
    return "%" in sentence.text and not is_a_rule and not lexicon.FINDINGS.isdisjoint(sentence.said)


def _statements(text: str, sentence: Passage, found: list[Figure]) -> list[Passage]:
    """The clauses that state something."""
    if not (has_verb(sentence) or is_graded(sentence)):
        return []
    return [clause for clause in clauses(text, sentence) if not is_hedged(clause) or _reports_a_result(clause, found)]


def _reports_a_result(clause: Passage, found: list[Figure]) -> bool:
    """A hedge is speculation, unless it comes with a measured effect or is how GRADE words one."""
    measured = any(kind in _RESULTS and clause.start <= start < clause.end for start, _, kind in found)
    return measured or is_graded(clause)


def _prob_fact(kind: str, degree: float) -> float:
    """In hundredths."""
    return int(100 * (_FLOOR + (_CEILINGS.get(kind, _FLOOR) - _FLOOR) * degree) + 0.5) / 100
