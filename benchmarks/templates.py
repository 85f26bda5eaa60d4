"""The stored templates beside `search`, and the one-request hybrid beside min-max fusion of two lists."""

from collections import Counter
from functools import partial

import numpy as np

from benchmarks.common import arguments, empty, grown, loaded, medical_records, seconds, table, with_vectors
from benchmarks.ranking import SETS
from fdidx import Index
from fdidx.cluster.index_client import IndexClient, Request
from fdidx.embed import DEFAULT_MODEL, NamedModel
from fdidx.evaluation import statistics
from fdidx.evaluation.queries import read_qrels, read_queries
from fdidx.query import clauses
from fdidx.query.candidates import ID_FIELDS, RANKING_FIELDS, Candidate, ranking_tier

TEMPLATES = {"vector": "fd", "text": "bm25-fd", "hybrid": "hybrid-fd"}
BARE = {"size": 100, "track_total_hits": 100, "stored_fields": "_none_", "docvalue_fields": ID_FIELDS + RANKING_FIELDS}


def by_template(index, template, text, vector, **params):
    given = {"vector": {"vector": vector}, "text": {"q": text}, "hybrid": {"q": text, "vector": vector}}[template]
    body = {"id": f"fdidx-{index.name}-{template}", "params": given | params}
    reply = index.cluster.send("POST", f"/{index.name}/_search/template", body, search_type="dfs_query_then_fetch")
    return [hit["_source"]["fd"]["parent"] for hit in reply["hits"]["hits"]]


def by_search(index, mode, text, vector):
    return [hit.id for hit in index.search(text, vector=vector, mode=mode)]


def min_max(index, profile, text, vector, rescore=None):
    """The top 100 of each list, stretched to 0..1 and averaged. Both are sent at once, without their documents."""
    queries = clauses.nearest(profile, vector, 100), clauses.words(profile, text)
    more = {"rescore": rescore} if rescore else {}
    scores, fds = Counter(), {}
    for hits in IndexClient(index.cluster, index.name).search_all(
        [Request(BARE | more | {"query": q}, {}) for q in queries]
    ):
        low = hits[-1]["_score"] if len(hits) == 100 else 0
        for hit in hits:
            candidate = Candidate.of(hit, 0)
            scores[candidate.id] += (hit["_score"] - low) / max(hits[0]["_score"] - low, 1e-9) / 2
            fds[candidate.id] = candidate.fd
    return scores, fds


def min_max_with_fd(index, profile, text, vector):
    """Then FD* over the top 20, at the scale that suits it best, and a request for the ten documents."""
    scores, fds = min_max(index, profile, text, vector)
    blended = Counter()
    for name, score in scores.most_common(20):
        authority = profile.authority.get(ranking_tier(fds[name]), 1)
        blended[name] = score + 0.075 * profile.contrast * (np.clip(fds[name].get("z", 0), -3, 3) + 3) * authority
    top = [name for name, _ in blended.most_common(10)]
    index.cluster.search(index.name, {"query": {"ids": {"values": top}}, "_source": clauses.source_filter(profile)})
    return [fds[name]["parent"] for name in top]


def as_native_hybrid(index, profile, rescore, text, vector):
    scores, fds = min_max(index, profile, text, vector, rescore)
    return [fds[name]["parent"] for name, _ in scores.most_common(10)]


def ndcg(queries, qrels, rank):
    rankings = {name: list(dict.fromkeys(rank(*query))) for name, query in queries.items()}
    return np.mean(list(statistics.per_query(rankings, qrels, ["nDCG@10"])["nDCG@10"].values()))


def embedded(file):
    queries = read_queries(file)
    vectors = NamedModel(DEFAULT_MODEL).embed([query.text for query in queries])
    return {query.id: (query.text, vector) for query, vector in zip(queries, vectors, strict=True)}


def quality(data):
    hybrids, sharded = [], []
    for name in ("passages", "trials", "scifact", "liveqa"):
        corpus, query_file, qrels_file = SETS[name]
        one, three, qrels = loaded(data, corpus), Index(f"bench-{corpus}-3"), read_qrels(data / qrels_file)
        three.ingest(with_vectors(one), shards=3, model=DEFAULT_MODEL)
        judged = {q: forms for q, forms in embedded(data / query_file).items() if any(qrels.get(q, {}).values())}
        measure, profile = partial(ndcg, judged, qrels), one.status().profile
        multiply = one.rescore({"query": {"hybrid": {"queries": []}}})["rescore"]
        rankers = [
            partial(by_search, one, "hybrid-fd"),
            partial(by_template, one, "hybrid"),
            partial(min_max_with_fd, one, profile),
            *(partial(as_native_hybrid, one, profile, rescore) for rescore in (None, multiply)),
        ]
        hybrids.append([name, *(f"{measure(rank):.3f}" for rank in rankers)])
        sharded.append([name])
        for template, mode in TEMPLATES.items():
            exact = measure(partial(by_search, three, mode))
            shared, wide = (measure(partial(by_template, three, template, **each)) for each in ({}, {"window": 20}))
            sharded[-1].append(f"{shared - exact:+.3f} ({wide - exact:+.3f})")
    header = ["", "`hybrid-fd`", "Its template", "Min-max, then FD*", "Min-max alone", "Min-max of rescored lists"]
    table("Hybrids", header, hybrids)
    table("Three shards: template − search (with 20 a shard)", ["", *TEMPLATES], sharded)


def speed(data, documents):
    small, large, records = loaded(data, "medical"), empty("bench-large"), medical_records(data)
    large.ingest(grown(records, documents), model=DEFAULT_MODEL)
    queries, lines = list(embedded(data / "medical/queries/reviews.jsonl").values())[:200], []
    for index, count in ((small, len(records)), (large, documents)):
        profile = IndexClient(index.cluster, index.name).layout().profile
        calls = [
            partial(by_search, index, "hybrid-fd"),
            partial(by_template, index, "hybrid"),
            partial(min_max_with_fd, index, profile),
        ]
        times = [[seconds(call, *query) for call in calls] for query in queries * 3][len(queries) :]
        *ours, peer = np.median(times, axis=0) * 1000
        lines.append([f"{count:,}", *(f"{each:.1f} ms, {each / peer:.2f}x" for each in ours), f"{peer:.1f} ms"])
    table("Median time", ["Documents", "`hybrid-fd`, Python", "Its template", "Min-max, then FD*"], lines)
    empty(large.name)


if __name__ == "__main__":
    given = arguments(__doc__, documents=300_000)
    quality(given.data)
    if given.documents:
        speed(given.data, given.documents)
