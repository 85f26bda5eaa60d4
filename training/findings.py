"""Fit the model of findings to the doctors' marks in passages/fit.jsonl, and print cross-validated figures.

The marks are from Evidence Inference 2.0 (DeYoung, Lehman, Nye, Marshall and Wallace; MIT licence).
"""

import zlib
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.common import arguments, rows, table
from fdidx.density.cleaning import CleanText
from fdidx.density.finding_model import WEIGHT_UNIT, feature_size, features
from fdidx.density.sentences import Passage, sentences, words
from training.saving import save

FEWEST_ARTICLES = 40
"""A rarer feature says more about an article's subject than about its findings."""
NULL_WEIGHT = 3
"""Doctors' "no difference" sentences look more like the unmarked ones. At this weight they score as others do."""
SMALLEST_WEIGHT = 40
FOLDS = 5


class Sentence(NamedTuple):
    article: str
    text: str
    features: set[str]
    size: float
    results: set[str]
    """Those that doctors marked it for."""

    @property
    def is_null(self):
        return self.results == {"no significant difference"}


def trigrams(said):
    return set(zip(said, said[1:], said[2:], strict=False))


def read_sentences(data, questions="fit"):
    """Every sentence of the questions' articles. It is marked if it and a span share most of the shorter one."""
    marks = defaultdict(list)
    for question in rows(data / f"passages/{questions}.jsonl"):
        spans = (trigrams(words(CleanText(span, ()).text)) for span in question["evidence"])
        marks[question["article"]] += [(span, question["result"]) for span in spans if span]
    found = []
    for chunk in rows(data / "passages/corpus.jsonl.gz"):
        if chunk["article"] not in marks:
            continue
        text = CleanText(chunk["text"], ()).text
        for sentence in (Passage(text, start, end) for start, end in sentences(text)):
            if own := trigrams(sentence.words):
                spans = marks[chunk["article"]]
                results = {result for span, result in spans if len(own & span) >= 0.6 * min(len(own), len(span))}
                names = {each if isinstance(each, str) else " ".join(each) for each in features(sentence)}
                found.append(Sentence(chunk["article"], sentence.text, names, feature_size(sentence), results))
    return found


def fit(found):
    by_article = defaultdict(set)
    for sentence in found:
        by_article[sentence.article] |= sentence.features
    counts = Counter(feature for article in by_article.values() for feature in article)
    common = {feature for feature, count in counts.items() if count >= FEWEST_ARTICLES}
    encoder = DictVectorizer()
    matrix = encoder.fit_transform(dict.fromkeys(sorted(each.features & common), each.size) for each in found)
    model = LogisticRegression(C=0.05, solver="newton-cg", tol=1e-10)
    model.fit(matrix, [bool(each.results) for each in found], [NULL_WEIGHT if each.is_null else 1 for each in found])
    weights = {
        name: round(weight * WEIGHT_UNIT) for name, weight in zip(encoder.feature_names_, *model.coef_, strict=True)
    }
    # Single words all stay, since they are also the vocabulary by which broken words are mended.
    weights = {name: weight for name, weight in weights.items() if " " not in name or abs(weight) >= SMALLEST_WEIGHT}
    return {"bias": round(model.intercept_[0] * WEIGHT_UNIT), "weights": weights}


def log_odds(model, sentence):
    total = sum(model["weights"].get(feature, 0) for feature in sentence.features)
    return (model["bias"] + sentence.size * total) / WEIGHT_UNIT


def fold_of(article):
    return zlib.crc32(article.encode()) % FOLDS


def main():
    found = read_sentences(arguments(__doc__).data)
    save("findings", fit(found))
    models = [fit([each for each in found if fold_of(each.article) != fold]) for fold in range(FOLDS)]
    odds = np.array([log_odds(models[fold_of(each.article)], each) for each in found])
    marked, null = np.array([(bool(each.results), each.is_null) for each in found]).T
    kinds = {"No difference": null, "Other results": marked & ~null}
    lines = []
    for name, kind in kinds.items():
        beside_unmarked = kind | ~marked
        auc = roc_auc_score(kind[beside_unmarked], odds[beside_unmarked])
        lines.append([name, kind.sum(), f"{auc:.3f}", f"{np.median(odds[kind]):.2f}"])
    table("Marked sentences, cross-validated by article", ["", "Sentences", "AUC", "Median log odds"], lines)


if __name__ == "__main__":
    main()
