"""The speed table: each row as a ratio to its peer in the same run. Run it on an idle machine."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from opensearchpy import OpenSearch, helpers

from benchmarks.common import arguments, corpus_files, empty, loaded, rows, seconds, table, with_vectors
from fdidx import Index, mappings
from fdidx.embed import DEFAULT_MODEL, NamedModel
from fdidx.evaluation import statistics
from fdidx.evaluation.queries import read_qrels, read_queries
from fdidx.query.modes import MODES

FDIDX = [sys.executable, "-m", "fdidx.cli"]
run = partial(subprocess.run, check=True, capture_output=True)


def ingest_rows(data):
    from sentence_transformers import SentenceTransformer

    (file,), ours, theirs = corpus_files(data, "scifact"), empty("bench-speed"), empty("bench-peer")
    client, model = (
        OpenSearch(ours.cluster.url, timeout=120),
        SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2"),
    )
    records, body = list(rows(file)), mappings.load("index")
    body["settings"] |= {"index.knn": True, "index.knn.derived_source.enabled": False}
    body["mappings"]["properties"]["embedding"] = mappings.load("vectors")["cosinesimil"] | {"dimension": 384}

    def plain():
        """Its imports and the loading of its model are not counted; ours are."""
        client.indices.create(index=theirs.name, body=body)
        vectors = model.encode([f"{r['title']} {r['text']}" for r in records])
        sources = (r | {"embedding": v.tolist()} for r, v in zip(records, vectors, strict=True))
        helpers.bulk(client, ({"_index": theirs.name, "_id": s["id"], "_source": s} for s in sources))
        client.indices.refresh(index=theirs.name)

    command = [*FDIDX, "ingest", file, "--index", ours.name]
    peer, first, again = seconds(plain), seconds(run, command), min(seconds(run, command) for _ in range(3))
    queries, qrels = read_queries(data / "scifact/queries.jsonl"), read_qrels(data / "scifact/qrels.tsv")
    rankings = {}
    for query, vector in zip(queries, model.encode([query.text for query in queries]), strict=True):
        knn = {"query": {"knn": {"embedding": {"vector": vector, "k": 100}}}, "_source": False}
        rankings[query.id] = [hit["_id"] for hit in ours.cluster.search(theirs.name, knn)["hits"]["hits"]]
    exact = np.mean(list(statistics.per_query(rankings, qrels)["nDCG@10"].values()))
    int8 = ours.eval(data / "scifact/queries.jsonl", qrels, modes=["cosine"]).modes["cosine"].measures["nDCG@10"].mean
    rates = (
        f"{len(records) / first:.0f} against {len(records) / peer:.0f} a second; nDCG {int8:.3f} against {exact:.3f}"
    )
    yield "Whole ingest, CLI", "sentence-transformers + `helpers.bulk`", "4x", f"{peer / first:.1f}x", rates
    yield (
        "Unchanged corpus, CLI",
        "The first ingest",
        "50x",
        f"{first / again:.0f}x",
        f"{again:.2f} s against {first:.0f} s",
    )
    empty(ours.name), empty(theirs.name)


def latency_ratios(calls, vectors, clients):
    """Both calls for every query, in alternating order, so that they meet the same caches and load."""

    def both(number):
        order = (0, 1) if number % 2 else (1, 0)
        return [
            time
            for _, time in sorted((which, seconds(calls[which], vectors[number % len(vectors)])) for which in order)
        ]

    with ThreadPoolExecutor(clients) as pool:
        times = np.array(list(pool.map(both, range(4 * len(vectors)))))[len(vectors) :]
    (plain, fd), (plain_95, fd_95) = np.percentile(times, [50, 95], axis=0) * 1000
    return f"{fd / plain:.2f}x, {fd_95 / plain_95:.2f}x", f"p50 {fd:.1f} against {plain:.1f} ms"


def query_rows(one, three, texts):
    vectors = NamedModel(DEFAULT_MODEL).embed(texts)
    plain = one.request(vector=vectors[0], mode="cosine")
    rescore = one.rescore(plain)["rescore"]

    def rest(more, vector):
        one.cluster.search(one.name, plain | more | {"query": {"knn": {"embedding": {"vector": vector, "k": 100}}}})

    def python(index, mode, vector):
        index.search(vector=vector, mode=mode)

    cases = [
        ("one shard, REST", "1.05x", [partial(rest, {}), partial(rest, {"rescore": rescore})]),
        ("one shard, Python", "1.05x", [partial(python, one, mode) for mode in ("cosine", "fd")]),
        ("three shards, exact window, Python", "1.4x", [partial(python, three, mode) for mode in ("cosine", "fd")]),
    ]
    for name, target, calls in cases:
        for clients in (1, 8):
            label = f"`fd` query, {name}, {clients} at once; p50, p95"
            yield label, "Plain k-NN", f"at most {target}", *latency_ratios(calls, vectors, clients)


def text_rows(index, texts):
    from sentence_transformers import CrossEncoder, SentenceTransformer

    SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")  # Downloads it for the peer's script.
    model = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2")

    def reranked(text):
        model.predict([(text, f"{hit.title} {hit.text}") for hit in index.search(text, mode="cosine", size=20)])

    peer, ours = (
        np.median([seconds(reranked, t) for t in texts[:15]]),
        np.median([seconds(index.search, t) for t in texts]),
    )
    yield (
        "Text in, hits out, Python",
        "k-NN + cross-encoder",
        "100x",
        f"{peer / ours:.0f}x",
        f"{ours * 1000:.1f} ms against {peer:.2f} s",
    )
    script = [sys.executable, Path(__file__).with_name("plain_search.py"), index.cluster.url, index.name, texts[0]]
    peer, ours = (
        min(seconds(run, c) for _ in range(3)) for c in (script, [*FDIDX, "search", texts[0], "-i", index.name])
    )
    yield (
        "`fdidx search` as a new process",
        "A sentence-transformers script",
        "8x",
        f"{peer / ours:.1f}x",
        f"{ours:.2f} s against {peer:.1f} s",
    )


def batch_rows(index, data):
    file, qrels = data / "medical/queries/reviews.jsonl", read_qrels(data / "medical/qrels/reviews.tsv")
    queries = read_queries(file)

    def in_turn(modes, size):
        for mode in modes:
            rankings = {q.id: [hit.id for hit in index.search(q.text, mode=mode, size=size)] for q in queries}
            if size > 10:
                statistics.per_query(rankings, qrels)

    cases = {
        "search --queries": (partial(index.search_many, file, documents=False), (["fd"], 10)),
        "eval": (partial(index.eval, file, qrels), (["cosine", "bm25", "fd"], 20)),
        "tune": (partial(index.tune, file, qrels), (list(MODES), 20)),
    }
    for name, (together, alone) in cases.items():
        ours, peer = (min(seconds(*call) for _ in range(3)) for call in ((together,), (in_turn, *alone)))
        yield (
            f"`{name}`, Python",
            "One request after another",
            "3x",
            f"{peer / ours:.1f}x",
            f"{ours:.2f} s against {peer:.1f} s",
        )


def exactness(one, three, texts):
    records = list(with_vectors(one))
    matrix, vectors = np.array([r["embedding"] for r in records]), NamedModel(DEFAULT_MODEL).embed(texts)
    places, profile = {r["id"]: n for n, r in enumerate(records)}, one.status().profile
    recall, errors, same = [], [], []
    for vector in vectors:
        cosine, hits, others = matrix @ vector, *(index.search(vector=vector, size=20).hits for index in (one, three))
        recall.append(np.mean([cosine[places[hit.id]] >= np.sort(cosine)[-20] - 1e-7 for hit in hits]))
        for hit in hits:
            fd = profile.scale * (np.clip(hit.z or 0, -3, 3) + 3) * profile.authority.get(hit.source, 1)
            errors.append(abs(hit.score - (0.5 * cosine[places[hit.id]] + 0.5 * fd)))
        if {hit.id for hit in hits} == {hit.id for hit in others}:
            same.append(all(a.id == b.id or abs(a.score - b.score) < 1e-6 for a, b in zip(hits, others, strict=True)))
    print(f"\nOn {len(texts)} queries, HNSW's recall@20 is {np.mean(recall):.4f}.")
    print(f"The largest error against NumPy is {max(errors):.1e}.")
    print(f"One shard and three rank alike in {sum(same)} of the {len(same)} that have the same candidates.")


def main():
    given = arguments(__doc__, only="ingest,query,text,batch,exactness")
    data, only = given.data, given.only.split(",")
    one, three = loaded(data, "medical"), Index("bench-medical-3")
    three.ingest(with_vectors(one), shards=3, model=DEFAULT_MODEL)
    texts = [query.text for query in read_queries(data / "medical/queries/healthfc.jsonl")]
    parts = {
        "ingest": ingest_rows(data),
        "query": query_rows(one, three, texts),
        "text": text_rows(one, texts),
        "batch": batch_rows(one, data),
    }
    table(
        "Speed",
        ["What", "Beside", "Target", "Measured", "Detail"],
        (row for name in only for row in parts.get(name, ())),
    )
    if "exactness" in only:
        exactness(one, three, texts)


if __name__ == "__main__":
    main()
