"""What a query costs: each row as a ratio to its peer in the same run. Run it on an idle machine."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.common import arguments, command, loaded, rows, seconds, table, with_vectors
from benchmarks.context import with_parents
from fdidx import Index, context
from fdidx.cluster.index_client import IndexClient
from fdidx.embed import DEFAULT_MODEL, NamedModel
from fdidx.evaluation import statistics
from fdidx.evaluation.queries import read_qrels, read_queries
from fdidx.query.modes import MODES
from fdidx.query.options import SearchOptions
from fdidx.query.searcher import Searcher
from fdidx.quoting.retrieving import SIZE

CROSS_ENCODED = 20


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

    cases = {
        "one shard, REST": [partial(rest, {}), partial(rest, {"rescore": rescore})],
        "one shard, Python": [partial(python, one, mode) for mode in ("cosine", "fd")],
        "three shards, exact window, Python": [partial(python, three, mode) for mode in ("cosine", "fd")],
    }
    for name, calls in cases.items():
        for clients in (1, 8):
            yield f"`fd`, {name}, {clients} at once; p50, p95", "Plain k-NN", *latency_ratios(calls, vectors, clients)


def compared(ours, peer):
    return f"{peer / ours:.0f}x" if peer > 10 * ours else f"{peer / ours:.1f}x", f"{ours:.3g} s against {peer:.3g} s"


def cross_encoder_rows(name, index, texts):
    """Each question goes to the peer once, and then the next ten go to us, so that both meet the same load."""
    from sentence_transformers import CrossEncoder

    model = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2")
    for text in texts:
        index.context(text)
    searches, contexts, quotings, retrievals, rerankings = [], [], [], [], []
    for number in range(CROSS_ENCODED):
        some = texts[10 * number : 10 * number + 10]
        nearest = partial(index.search, some[0], mode="cosine", size=20, chunks=True)
        retrievals.append(seconds(nearest))
        rerankings.append(seconds(model.predict, [(some[0], f"{hit.title} {hit.text}") for hit in nearest()]))
        for text in some:
            searches.append(seconds(index.search, text))
            contexts.append(seconds(index.context, text))
            quotings.append(seconds(context, text, index.search(text, mode="hybrid-fd", size=SIZE, chunks=True)))
    whole = np.median(np.add(retrievals, rerankings))
    yield f"`search`, {name}", "k-NN and a cross-encoder", *compared(np.median(searches), whole)
    yield f"`context`, {name}", "k-NN and a cross-encoder", *compared(np.median(contexts), whole)
    yield f"Its quoting alone, {name}", "The cross-encoder alone", *compared(np.median(quotings), np.median(rerankings))


def process_rows(index, text):
    from sentence_transformers import SentenceTransformer

    SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")  # Downloads it for the peer's script.
    script = [sys.executable, Path(__file__).with_name("plain_search.py"), index.cluster.url, index.name, text]
    peer = min(seconds(subprocess.run, script, check=True, capture_output=True) for _ in range(3))
    ours = min(seconds(command, "search", text, "-i", index.name) for _ in range(3))
    yield "`fdidx search` as a new process", "A sentence-transformers script", *compared(ours, peer)


def batch_rows(index, data):
    file, qrels = data / "medical/queries/reviews.jsonl", read_qrels(data / "medical/qrels/reviews.tsv")
    client = IndexClient(index.cluster, index.name)
    searcher = Searcher(client, client.layout(), NamedModel(DEFAULT_MODEL))

    def in_turn(modes, size):
        """As we do, it embeds each query once and fetches no documents."""
        queries = searcher.prepared(read_queries(file), MODES)
        for mode in modes:
            options = SearchOptions(mode=mode, size=size)
            results = (searcher.search_many([query], options, with_documents=False) for query in queries)
            rankings = {name: [hit.id for hit in hits] for result in results for name, hits in result.items()}
            if len(modes) > 1:
                statistics.per_query(rankings, qrels)

    cases = {
        "search --queries": (partial(index.search_many, file, documents=False), partial(in_turn, ["fd"], 10)),
        "eval": (partial(index.eval, file, qrels), partial(in_turn, ["cosine", "bm25", "fd"], 20)),
    }
    for name, calls in cases.items():
        ours, peer = np.min([list(map(seconds, calls)) for _ in range(3)], axis=0)
        yield f"`{name}`, Python", "The same requests, one after another", *compared(ours, peer)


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
    given = arguments(__doc__, only="query,cross,process,batch,exactness")
    data, only = given.data, given.only.split(",")
    one, three = loaded(data, "medical"), Index("bench-medical-3")
    three.ingest(with_vectors(one), shards=3, model=DEFAULT_MODEL)
    texts = [query.text for query in read_queries(data / "medical/queries/healthfc.jsonl")]
    questions = [row["text"] for row in rows(data / "passages/check.jsonl")]
    headlines = [row["text"] for row in rows(data / "medical/queries/reviews.jsonl")]
    parts = {
        "query": query_rows(one, three, texts),
        "cross": chain(
            cross_encoder_rows("abstracts", one, headlines),
            cross_encoder_rows("passages", with_parents(data), questions),
        ),
        "process": process_rows(one, texts[0]),
        "batch": batch_rows(one, data),
    }
    table("Speed", ["What", "Beside", "Measured", "Detail"], (row for name in only for row in parts.get(name, ())))
    if "exactness" in only:
        exactness(one, three, texts)


if __name__ == "__main__":
    main()
