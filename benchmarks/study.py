"""The paper's study, run again."""

import hashlib
import re

from benchmarks.common import arguments, corpus_files, empty, loaded, rows, table
from benchmarks.ranking import shown
from fdidx.evaluation.comparison import EVIDENCE_SHARE
from fdidx.records import CLINICAL_RCT, COCHRANE_SR, SCIENTIFIC_PMC

TIERS = (COCHRANE_SR, CLINICAL_RCT, SCIENTIFIC_PMC)
QUESTION = "Does regular exercise reduce the risk of cardiovascular disease?"
TOPIC = re.compile(r"exercise|physical activity|cardiovascular", re.IGNORECASE)
CONDITIONS = {
    "A: cosine": {"mode": "cosine"},
    "B: BM25": {"mode": "bm25"},
    "C: FD*": {},
    "C, authority off": {"authority": False},
    "C, `--rescale minmax`": {"rescale": "minmax"},
}


def main():
    data = arguments(__doc__).data
    # 200 of each tier: up to 100 on the topic, so that the question has answers, and the rest at random.
    shuffled = sorted(rows(*corpus_files(data, "medical")), key=lambda r: hashlib.sha256(r["id"].encode()).digest())
    chosen = []
    for tier in TIERS:
        on, off = (
            [r for r in shuffled if r["source"] == tier and bool(TOPIC.search(r["title"])) == it] for it in (1, 0)
        )
        chosen += (on[:100] + off)[:200]
    small = empty("bench-study")
    assert small.ingest(chosen).written == 600
    tops = {name: small.search(QUESTION, size=5, **options).hits for name, options in CONDITIONS.items()}
    lines = [[name, *(sum(hit.source == tier for hit in hits) for tier in TIERS)] for name, hits in tops.items()]
    table(QUESTION, ["Top five", *TIERS], lines)

    claims, full, lines = data / "medical/queries/healthfc.jsonl", loaded(data, "medical"), []
    for name, index in (("600 documents", small), ("Whole corpus", full)):
        audit, alignment = index.audit(), index.align(claims)
        r = [f"{each.value:+.3f}, p {each.p_value:.1g}" for each in (audit.length_with_raw, audit.length_with_z)]
        lines.append(
            [name, f"{audit.prob_fact_deviation:.2f}", *r, f"{len(alignment.covered)} ({alignment.coverage:.1%})"]
        )
    table(
        "Length and coverage", ["", "Deviation of `prob_fact`", "r, FD_raw", "r, Z", "HealthFC claims covered"], lines
    )

    lines = []
    for baseline in ("cosine", "bm25"):
        # With no plain twin in the list, a mode is compared with the first.
        modes = full.eval(alignment.covered, modes=[baseline, "fd"], authority=False).modes
        gain = modes["fd"].differences[EVIDENCE_SHARE]
        lines.append(
            [
                baseline,
                *(f"{m.measures[EVIDENCE_SHARE].mean:.1%}" for m in modes.values()),
                shown(gain),
                gain.wins,
                gain.losses,
            ]
        )
    table(
        "Reviews and trials in the top five, authority off",
        ["Baseline", "Its share", "fd", "Difference", "Wins", "Losses"],
        lines,
    )


if __name__ == "__main__":
    main()
