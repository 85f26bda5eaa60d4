"""The offline scorer against people's labels, its CPU time, and its time on awkward text."""

import re
import time
from collections import Counter

import numpy as np
from scipy import stats

from benchmarks.common import arguments, corpus_files, rows, seconds, table
from fdidx.density.assertions import is_hedged
from fdidx.density.offline import score_text
from fdidx.density.sentences import Passage
from fdidx.density.study_type import infer_tier
from fdidx.embed import DEFAULT_MODEL, NamedModel
from fdidx.records import EVIDENCE_TIERS
from training.findings import read_sentences

AWKWARD = (
    "1|1 |1,|1.|( |(a) |[|A |A. |Ab C, |Results |Results: | |- |a, and |was RR |was 5% or |AB was |; |*|a|a-|a- b"
    "|<|<a |<a b=|<a b='|<p>|<style>|&|&lt;| fi |ﬁ|111 |ab.C|randomised |x was lower but "
).split("|")


def auc(scores, labels):
    scores, labels = np.array(scores), np.array(labels, bool)
    return stats.mannwhitneyu(scores[labels], scores[~labels]).statistic / labels.sum() / (~labels).sum()


def weight(text):
    return sum(claim.prob_fact for claim in score_text(text).claims)


def digits(text):
    return len(re.findall(r"\d+(?:[.,]\d+)*", text))


def cpu(work, texts):
    start = time.process_time()
    work(texts)
    return (time.process_time() - start) / len(texts) * 1000


def main():
    data = arguments(__doc__).data
    hedges, worthy, aspects, parts = (
        list(rows(data / f"labels/{name}.jsonl.gz"))
        for name in ("bioscope_hedge", "claimbuster", "certainty_aspects", "propsegment")
    )
    found = np.array([is_hedged(Passage(row["text"], 0, len(row["text"]))) for row in hedges])
    truth = np.array([row["label"] for row in hedges], bool)
    lines = [("BioScope: is it hedged? Precision, recall", f"{truth[found].mean():.2f}, {found[truth].mean():.2f}", "")]
    for name, labelled, label in (
        ("ClaimBuster: worth checking? AUC", worthy, lambda value: value == 1),
        ("Pei and Jurgens: an exact number? AUC", aspects, lambda value: value["Number"] == "Certain"),
        ("Pei and Jurgens: stated as certain? AUC", aspects, lambda value: value["Probability"] == "Certain"),
    ):
        labels = [label(row["label"]) for row in labelled]
        lines.append((name, *(f"{auc([by(row['text']) for row in labelled], labels):.2f}" for by in (weight, digits))))
    counts = (lambda text: score_text(text).claim_count or 0, digits)
    rhos = (stats.spearmanr([by(r["text"]) for r in parts], [r["label"] for r in parts]).statistic for by in counts)
    lines.append(("PropSegmEnt: propositions a sentence, Spearman", *(f"{rho:.2f}" for rho in rhos)))
    table("Labels", ["Check", "Scorer", "Counting numbers"], lines)

    checked = read_sentences(data, "check")
    marked = np.array([bool(each.results) for each in checked])
    null = np.array([each.is_null for each in checked])
    sums = np.array([weight(each.text) for each in checked])
    counts = [digits(each.text) for each in checked]
    print(f"\nA doctor's mark, AUC: scorer {auc(sums, marked):.2f}, counting numbers {auc(counts, marked):.2f}")
    means = [sums[kind].mean() for kind in (null, marked & ~null, ~marked)]
    print("Mean sum of prob_fact: no difference {:.2f}, other results {:.2f}, unmarked {:.2f}".format(*means))

    records = list(rows(*corpus_files(data, "medical")))
    tiers = Counter((row["source"], infer_tier(row["title"], row["text"])) for row in records)
    totals = Counter(row["source"] for row in records)
    lines = [
        [given, *(f"{tiers[given, tier] / total:.1%}" for tier in EVIDENCE_TIERS)] for given, total in totals.items()
    ]
    table("Tiers inferred with the labels hidden", ["Label", *EVIDENCE_TIERS], lines)

    texts = [row["text"] for row in records[::30]]
    inferring = cpu(lambda all: [infer_tier("", text) for text in all], texts)
    scoring, embedding = (
        cpu(lambda all: list(map(score_text, all)), texts),
        cpu(NamedModel(DEFAULT_MODEL).embed, texts),
    )
    print(f"\nCPU a document: scorer {scoring:.2f} ms, tier {inferring:.2f} ms, embedding {embedding:.1f} ms")
    timed = [
        [seconds(score_text, "We found " + unit * (size // len(unit))) for size in (50_000, 500_000)]
        for unit in AWKWARD
    ]
    small, large = max(timed, key=lambda pair: pair[1])
    print(f"Slowest awkward text: {small:.2f} s for 50 kB, and {large:.2f} s for 500 kB")


if __name__ == "__main__":
    main()
