"""nDCG@10 of every mode and rival. Means are of whole query sets; intervals and p-values of the held-out half."""

import hashlib
import re
import time
import zlib
from functools import cache

import numpy as np

from benchmarks.common import arguments, corpus_files, loaded, rows, table, with_vectors
from fdidx import Index
from fdidx.density.calibration import Calibration
from fdidx.embed import DEFAULT_MODEL
from fdidx.evaluation import statistics
from fdidx.evaluation.queries import read_qrels, read_queries
from fdidx.records import EVIDENCE_TIERS
from tests.corpus import scan

TRIALS = ("medical/queries/trials.jsonl", "medical/qrels/trials.tsv")
REVIEWS = ("medical/queries/reviews.jsonl", "medical/qrels/reviews.tsv")
BOTH = ("medical/queries/reviews.jsonl", "medical/qrels/reviews-and-summaries.tsv")
LIVEQA = ("liveqa/queries.jsonl", "liveqa/qrels.tsv")
# The corpus, the queries and the judgments. What follows a corpus's hyphen says how it is indexed.
SETS = {
    "passages": ("passages", "passages/check.jsonl", "passages/qrels.tsv"),
    "trials": ("medical", *TRIALS),
    "trials, no labels": ("medical-unlabelled", *TRIALS),
    "trials alone": ("medical-trials", *TRIALS),
    "reviews": ("medical", *REVIEWS),
    "reviews, no labels": ("medical-unlabelled", *REVIEWS),
    "reviews and summaries": ("medical", *BOTH),
    "reviews and summaries, no labels": ("medical-unlabelled", *BOTH),
    "scifact": ("scifact", "scifact/queries.jsonl", "scifact/qrels.tsv"),
    "liveqa": ("liveqa", *LIVEQA),
    "liveqa, e5": ("liveqa-e5", *LIVEQA),
    "HealthFC evidence@5": ("medical", "medical/queries/healthfc.jsonl", None),
}
CROSS_ENCODED = ("passages", "trials", "reviews", "reviews and summaries", "scifact", "liveqa")
SEARCHES = {
    "cosine": {"mode": "cosine"},
    "**fd**": {},
    "fd, authority off": {"authority": False},
    "fd, `--rescale minmax`": {"rescale": "minmax"},
    "bm25": {"mode": "bm25"},
    "bm25-fd": {"mode": "bm25-fd"},
    "hybrid": {"mode": "hybrid"},
    "hybrid-fd": {"mode": "hybrid-fd"},
}
PAIRS = [("**fd**", "cosine"), ("fd, authority off", "digits, authority off"), ("hybrid-fd", "hybrid")]


def held_out(name, query_ids):
    """The queries that no default was chosen on. The passages' own are in another file."""
    return [query for query in query_ids if name == "passages" or hashlib.sha256(query.encode()).digest()[0] % 2]


@cache
def index_of(data, name):
    corpus, _, variant = name.partition("-")
    if variant == "e5":
        return loaded(data, corpus, "-e5", model="intfloat/e5-small-v2")
    whole = loaded(data, corpus)
    if not variant:
        return whole
    records = with_vectors(whole)
    if variant == "trials":
        wanted = {row["id"] for row in rows(data / "medical/corpus/trials.jsonl.gz")}
        records = (record for record in records if record["id"] in wanted)
    else:
        records = (record | {"source": None} for record in records)
    index = Index(f"bench-{name}")
    assert index.ingest(records, model=DEFAULT_MODEL).ok
    return index


@cache
def digit_z(data, corpus):
    """Z as fdidx computes it, of numbers per word in place of claims."""
    records = rows(*corpus_files(data, corpus))
    counts = {r["id"]: (len(r["text"].split()), len(re.findall(r"\d+(?:[.,]\d+)*", r["text"]))) for r in records}
    calibration = Calibration.fit([n for n, _ in counts.values()], [found / n for n, found in counts.values()])
    return {name: calibration.place(n, found / n)[1] for name, (n, found) in counts.items()}


def values(rankings, qrels):
    if qrels is None:
        return {q: sum(hit.given_source in EVIDENCE_TIERS for hit in hits[:5]) / 5 for q, hits in rankings.items()}
    ids = {query: [hit.id for hit in hits] for query, hits in rankings.items()}
    return statistics.per_query(ids, qrels, ["nDCG@10"])["nDCG@10"]


def all_rankings(index, queries, digits):
    runs = {
        name: {
            q: result.hits
            for q, result in index.search_many(queries, size=20, documents=name == "cosine", **options).items()
        }
        for name, options in SEARCHES.items()
    }
    profile = index.status().profile
    priors = {
        "authority alone": lambda hit: 3 * profile.authority.get(hit.source, 1),
        "digits, authority off": lambda hit: np.clip(digits[hit.id], -3, 3),
        "random prior": lambda hit: np.clip(np.random.default_rng(zlib.crc32(hit.id.encode())).normal(), -3, 3),
    }
    for name, prior in priors.items():
        runs[name] = {
            q: sorted(hits, key=lambda h: -h.cosine - profile.scale * prior(h)) for q, hits in runs["cosine"].items()
        }
    return runs, profile.scale


def main():
    given = arguments(__doc__, cross=40)
    from sentence_transformers import CrossEncoder

    model, crossed, latencies = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2"), {}, []
    results, scales, cross_lines = {}, [], []
    for name, (corpus, query_file, qrels_file) in SETS.items():
        index = index_of(given.data, corpus)
        qrels = qrels_file and read_qrels(given.data / qrels_file)
        queries = {
            q.id: q.text
            for q in read_queries(given.data / query_file)
            if not qrels or any(qrels.get(q.id, {}).values())
        }
        runs, scale = all_rankings(index, queries, digit_z(given.data, corpus.partition("-")[0]))
        results[name] = {run: values(rankings, qrels) for run, rankings in runs.items()}
        scales.append(scale)
        if name in CROSS_ENCODED and given.cross:
            some = held_out(name, queries)[: None if name == "passages" else given.cross]
            for query in (query for query in some if (corpus, query) not in crossed):
                hits, start = runs["cosine"][query], time.perf_counter()
                scores = model.predict([(queries[query], f"{hit.title} {hit.text}") for hit in hits])
                latencies.append(time.perf_counter() - start)
                crossed[corpus, query] = [hits[at] for at in np.argsort(-scores)]
            reranked = values({query: crossed[corpus, query] for query in some}, qrels)
            compared = [*(results[name][run] for run in ("cosine", "fd, authority off", "**fd**")), reranked]
            each = [[found[q] for q in some] for found in compared]
            gain = shown(statistics.difference(each[1], each[-1]))
            cross_lines.append([f"{name} ({len(some)})", *(f"{np.mean(v):.3f}" for v in each), gain])

    means = [
        [f"{name} ({len(found['cosine'])})", *(f"{np.mean(list(found[run].values())):.3f}" for run in runs), scale]
        for (name, found), scale in zip(results.items(), scales, strict=True)
    ]
    table("Whole sets", ["", *runs, "`scale`"], means)
    differences = []
    for name, found in results.items():
        some = held_out(name, found["cosine"])
        gains = (statistics.difference(*([found[run][q] for q in some] for run in pair)) for pair in PAIRS)
        differences.append([f"{name} ({len(some)})", *map(shown, gains)])
    table("Held-out queries", ["", *map(" − ".join, PAIRS)], differences)
    if latencies:
        title = f"Cross-encoder, on held-out queries, {np.median(latencies):.2f} s a query"
        header = ["", "cosine", "fd, authority off", "fd", "cross-encoder", "fd, authority off − cross-encoder"]
        table(title, header, cross_lines)

    medical = index_of(given.data, "medical")
    found = scan(medical, {"_source": False, "docvalue_fields": ["fd.raw", "fd.token_count"]})
    fds = {
        hit["_id"]: (hit["fields"]["fd.token_count"][0], hit["fields"]["fd.raw"][0])
        for hit in found
        if "fd.raw" in hit["fields"]
    }
    denser = [fds[name][1] > fds[f"{name}-pls"][1] for name in fds if f"{name}-pls" in fds]
    print(f"\nA review outscores its own summary: {np.mean(denser):.1%} of {len(denser):,}")
    tokens, raws = zip(*fds.values(), strict=True)
    for bins in (3, 5, 10):
        z = [place[1] for place in map(Calibration.fit(tokens, raws, bins).place, tokens, raws)]
        print(f"r of Z with length, {bins} bins: {np.corrcoef(tokens, z)[0, 1]:.3f}")


def shown(gain):
    return f"{gain.mean:+.3f} ({gain.low:+.3f}, {gain.high:+.3f}), p {gain.p_value:.1g}"


if __name__ == "__main__":
    main()
