"""How surely a sentence reports a study's finding, by a linear model of the sentences that doctors marked."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import chain, pairwise

from fdidx.density import weights
from fdidx.density.lexicon import FUNCTION
from fdidx.density.sentences import Passage

Feature = str | tuple[str, str]

WEIGHT_UNIT = 1000
"""Weights are stored as whole thousandths, so that their sum does not depend on its order."""

_SIGNS = "=<>%±(["
_USUAL_WORDS = 20
_TELLING_WEIGHT = 180
# Doctors marked only the finding that they were asked about, so even a plain one has low odds of a mark. These
# two turn those odds into a degree, from 0 to 1. They were chosen on the questions for fitting and tuning.
_EVEN_AT = -1.75
_STEEPNESS = 2.0


def features(sentence: Passage) -> Iterator[Feature]:
    """A sentence's words, its pairs of words and its signs, with every number as 0. Some may come twice."""
    terms = [word if word.isalpha() else "0" for word in sentence.words]
    signs = [sign for sign in _SIGNS if sign in sentence.text]
    return chain(terms, pairwise(terms), signs)


def feature_size(sentence: Passage) -> float:
    """What each feature counts for: less in a long sentence, which has more of them."""
    return math.sqrt(_USUAL_WORDS / max(len(sentence.words), _USUAL_WORDS))


def log_odds(sentence: Passage) -> float:
    """That a doctor would mark the sentence."""
    bias, by_feature = _model()
    total = sum(map(by_feature.__getitem__, by_feature.keys() & features(sentence)))
    return (bias + total * feature_size(sentence)) / WEIGHT_UNIT


def degree(sentence: Passage) -> float:
    """How much of a finding a sentence is, from 0 to 1."""
    if _telling_words().isdisjoint(sentence.said) and "=" not in sentence.text and "<" not in sentence.text:
        return 0.0  # Nearly half of all sentences, for which the model would give next to nothing.
    return (1 + math.tanh(_STEEPNESS * (log_odds(sentence) - _EVEN_AT) / 2)) / 2


@cache
def vocabulary() -> frozenset[str]:
    """The common words of clinical papers."""
    return frozenset(name for name in weights.load("findings")["weights"] if name.isalpha())


@cache
def _telling_words() -> frozenset[str]:
    stored = weights.load("findings")["weights"]
    return frozenset(word for word in vocabulary() - (FUNCTION - {"than", "no"}) if stored[word] > _TELLING_WEIGHT)


@cache
def _model() -> tuple[int, dict[Feature, int]]:
    """The bias, and each feature's weight. In the file, a pair's words have a space between them."""
    stored = weights.load("findings")
    pairs = ((name.partition(" "), weight) for name, weight in stored["weights"].items())
    return stored["bias"], {(first, second) if second else first: weight for (first, _, second), weight in pairs}
