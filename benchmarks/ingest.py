"""`fdidx ingest` beside a plain script, with sentence-transformers and with fdidx's own int8 model."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from opensearchpy import OpenSearch, helpers
from sentence_transformers import SentenceTransformer

from benchmarks.common import arguments, command, corpus_files, empty, rows, seconds, table
from fdidx import mappings
from fdidx.embed import MiniLM
from fdidx.evaluation import statistics
from fdidx.evaluation.queries import read_qrels, read_queries
from fdidx.streams import CORES, batched


def plain_ingest(index, records, encode):
    """Embed and index, with no claims. Its imports, reading and model loading are not timed, and ours are."""
    client, body = OpenSearch(index.cluster.url, timeout=120), mappings.load("index")
    body["settings"] |= {"index.knn": True, "index.knn.derived_source.enabled": False}
    body["mappings"]["properties"]["embedding"] = mappings.load("vectors")["cosinesimil"] | {"dimension": 384}
    client.indices.create(index=index.name, body=body)
    vectors = encode([f"{each['title']} {each['text']}" for each in records])
    sources = (each | {"embedding": vector.tolist()} for each, vector in zip(records, vectors, strict=True))
    helpers.bulk(client, ({"_index": index.name, "_id": each["id"], "_source": each} for each in sources))
    client.indices.refresh(index=index.name)


def on_every_core(model):
    """The fastest way to run the int8 model. Its vectors are indexed while it makes the next ones."""

    def encode(texts):
        with ThreadPoolExecutor(CORES) as pool:
            for vectors in pool.map(model.embed, batched(texts, 16)):
                yield from vectors

    return encode


def ndcg(index, encode, data):
    queries, qrels = read_queries(data / "scifact/queries.jsonl"), read_qrels(data / "scifact/qrels.tsv")
    rankings = {}
    for query, vector in zip(queries, encode([query.text for query in queries]), strict=True):
        knn = {"query": {"knn": {"embedding": {"vector": vector, "k": 100}}}, "_source": False}
        rankings[query.id] = [hit["_id"] for hit in index.cluster.search(index.name, knn)["hits"]["hits"]]
    return np.mean(list(statistics.per_query(rankings, qrels)["nDCG@10"].values()))


def main():
    data = arguments(__doc__).data
    (file,), int8 = corpus_files(data, "scifact"), on_every_core(MiniLM())
    records = list(rows(file))
    peers = {
        "sentence-transformers, fp32, and `helpers.bulk`": SentenceTransformer(
            "sentence-transformers/all-MiniLM-L6-v2"
        ).encode,
        "The same int8 model, and `helpers.bulk`": int8,
    }
    found = {}
    for name, encode in peers.items():
        index = empty("bench-ingest")
        found[name] = seconds(plain_ingest, index, records, encode), ndcg(index, encode, data)
    index = empty("bench-ingest")
    ours, again = (seconds(command, "ingest", file, "--index", index.name) for _ in range(2))
    found["`fdidx ingest`"] = ours, ndcg(index, int8, data)
    lines = [
        [name, f"{len(records) / took:.0f}", f"{took / ours:.2f}x", f"{quality:.3f}"]
        for name, (took, quality) in found.items()
    ]
    table(f"{len(records):,} abstracts", ["", "Documents a second", "Our rate over it", "nDCG@10 of cosine"], lines)
    print(f"\nThe same command again took {again:.1f} s, against {ours:.0f} s.")
    empty(index.name)


if __name__ == "__main__":
    main()
