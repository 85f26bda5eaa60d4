"""nDCG@10 of every mode and rival. Means are of whole query sets; intervals and p-values of the held-out half."""

import hashlib
import re
import time
import zlib

import numpy as np

from benchmarks.common import arguments, corpus_files, loaded, rows, table
from fdidx.density.calibration import Calibration
from fdidx.evaluation import statistics
from fdidx.evaluation.queries import read_qrels, read_queries
from fdidx.records import EVIDENCE_TIERS
from tests.corpus import scan

SETS = {
    "trials": ("medical", "medical/queries/trials.jsonl", "medical/qrels/trials.tsv"),
    "reviews": ("medical", "medical/queries/reviews.jsonl", "medical/qrels/reviews.tsv"),
    "reviews and summaries": ("medical", "medical/queries/reviews.jsonl", "medical/qrels/reviews-and-summaries.tsv"),
    "scifact": ("scifact", "scifact/queries.jsonl", "scifact/qrels.tsv"),
    "liveqa": ("liveqa", "liveqa/queries.jsonl", "liveqa/qrels.tsv"),
    "liveqa, e5": ("liveqa", "liveqa/queries.jsonl", "liveqa/qrels.tsv"),
    "HealthFC evidence@5": ("medical", "medical/queries/healthfc.jsonl", None),
}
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
PAIRS = [
    *((name, "cosine") for name in ("**fd**", "fd, authority off", "fd, `--rescale minmax`", "bm25")),
    *((name, "cosine") for name in ("authority alone", "digits, authority off", "random prior")),
    ("fd, authority off", "digits, authority off"),
    ("bm25-fd", "bm25"),
    ("hybrid-fd", "hybrid"),
]


def is_tuning(query_id):
    return hashlib.sha256(query_id.encode()).digest()[0] % 2 == 0


def digit_z(files):
    """Z as fdidx computes it, of numbers per word in place of claims."""
    counts = {r["id"]: (len(r["text"].split()), len(re.findall(r"\d+(?:[.,]\d+)*", r["text"]))) for r in rows(*files)}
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
        e5 = name.endswith("e5")
        index = loaded(given.data, corpus, *["-e5"] * e5, model="intfloat/e5-small-v2" if e5 else None)
        qrels = qrels_file and read_qrels(given.data / qrels_file)
        queries = {
            q.id: q.text
            for q in read_queries(given.data / query_file)
            if not qrels or any(qrels.get(q.id, {}).values())
        }
        runs, scale = all_rankings(index, queries, digit_z(corpus_files(given.data, corpus)))
        results[name] = {run: values(rankings, qrels) for run, rankings in runs.items()}
        scales.append(scale)
        if qrels and not e5 and (some := [query for query in queries if not is_tuning(query)][: given.cross]):
            for query in (query for query in some if (corpus, query) not in crossed):
                hits, start = runs["cosine"][query], time.perf_counter()
                scores = model.predict([(queries[query], f"{hit.title} {hit.text}") for hit in hits])
                latencies.append(time.perf_counter() - start)
                crossed[corpus, query] = [hits[at] for at in np.argsort(-scores)]
            reranked = values({query: crossed[corpus, query] for query in some}, qrels)
            each = [[found[q] for q in some] for found in (results[name]["cosine"], results[name]["**fd**"], reranked)]
            cross_lines.append([name, *(f"{np.mean(v):.3f}" for v in each), shown(statistics.difference(*each[1:]))])

    means = [[run, *(f"{np.mean(list(found[run].values())):.3f}" for found in results.values())] for run in runs]
    header = ["", *(f"{name} ({len(found['cosine'])})" for name, found in results.items())]
    table("Whole sets", header, [*means, ["`scale`", *scales]])
    held_out = {name: [q for q in found["cosine"] if not is_tuning(q)] for name, found in results.items()}
    differences = [
        [
            " − ".join(pair),
            *(
                shown(statistics.difference(*([found[run][q] for q in held_out[name]] for run in pair)))
                for name, found in results.items()
            ),
        ]
        for pair in PAIRS
    ]
    table("Held-out half", ["", *(f"{name} ({len(some)})" for name, some in held_out.items())], differences)
    if latencies:
        title = f"Cross-encoder, {given.cross} held-out queries a set, {np.median(latencies):.2f} s a query"
        table(title, ["", "cosine", "fd", "cross-encoder", "fd − cross-encoder"], cross_lines)

    medical = loaded(given.data, "medical")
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
