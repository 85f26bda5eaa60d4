"""The default scorer, for English, with no network and no key.

Rules find the statements and the figures in a sentence. A learned model says how much of a finding the sentence
is, and that sets the `prob_fact` of each.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import compress

from fdidx.density import finding_model
from fdidx.density.assertions import assertions
from fdidx.density.claims import Claim, Scorer, TextScore
from fdidx.density.cleaning import CleanText
from fdidx.density.language import english_part
from fdidx.density.sentence_claims import sentence_claims
from fdidx.density.sentences import Passage, sentences
from fdidx.streams import on_every_core


class OfflineScorer(Scorer):
    name = "offline"
    identity = "offline-2"  # Raise this with any change to a score, so that indexes do not pool the two.

    def score(self, texts: Callable[[], Iterable[str]]) -> Iterator[TextScore]:
        return on_every_core(score_text, texts())


def score_text(original: str) -> TextScore:
    """A text's claims, with their places in it."""
    clean = CleanText(original, finding_model.vocabulary())
    passages = [Passage(clean.text, start, end) for start, end in sentences(clean.text)]
    english = english_part(clean.text, [each.words for each in passages])
    if english is not None:
        passages = list(compress(passages, english))
    token_count = sum(len(each.words) for each in passages)
    if english is None:
        return TextScore("unreadable", token_count, reason="the offline scorer reads only English")
    claims = []
    seen: set[object] = set()
    for sentence in assertions(passages):
        for start, end, prob_fact, kind in sentence_claims(clean.text, sentence, seen):
            start, end = clean.in_original(start, end)
            claims.append(Claim(original[start:end], start, end, prob_fact, kind))
    return TextScore.of(claims, token_count)
