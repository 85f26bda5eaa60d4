"""Varied copies of the real documents on three nodes, with three shards and a replica."""

import random
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.common import arguments, empty, loaded, measured, seconds, table, with_vectors
from fdidx.cluster import bulk
from fdidx.cluster.client import dumps
from tests.nodes import three_nodes


def copies(records, vectors, count):
    """Each copy lacks one sentence, and its vector is moved a little."""
    rng, noise = random.Random(0), np.random.default_rng(0)
    for number in range(count):
        record, vector = records[number % len(records)], vectors[number % len(records)]
        parts = record["text"].split(". ")
        if len(parts) > 1:
            del parts[rng.randrange(len(parts))]
        moved = (vector + noise.normal(0, 0.3 / np.sqrt(len(vector)), len(vector))).astype(np.float32)
        yield record | {"id": f"{record['id']}-{number}", "text": ". ".join(parts), "embedding": moved}


def stages(urls, records, vectors, count):
    def command(*words, node=0):
        return ["-m", "fdidx.cli", *words, "--index", "scale", "--url", urls[node]]

    def row(name, took, peak):
        return f"{count:,}", name, f"{took:.0f} s", f"{count / took:,.0f} a second", f"{peak:.0f} MB"

    index = empty("scale", urls[0])
    with ExitStack() as stack:
        halves = [Path(stack.enter_context(tempfile.TemporaryDirectory()), "half.jsonl") for _ in range(2)]
        with halves[0].open("wb") as even, halves[1].open("wb") as odd:
            for number, record in enumerate(copies(records, vectors, count)):
                (odd if number % 2 else even).write(dumps(record) + b"\n")
        yield row(
            "ingest, two processes",
            *measured(*(command("ingest", h, "--shards", 3, node=n) for n, h in enumerate(halves))),
        )
    terms = {"size": 0, "aggs": {"ids": {"terms": {"field": "fd.calibration"}}}}
    assert [b["doc_count"] for b in index.cluster.search("scale", terms)["aggregations"]["ids"]["buckets"]] == [count]
    times = [seconds(index.search, vector=vector) for vector in vectors[:1000]][500:]
    size = index.cluster.send("GET", "/scale/_stats/store")["_all"]["primaries"]["store"]["size_in_bytes"]
    yield (
        f"{count:,}",
        "search",
        f"p50 {np.median(times) * 1000:.0f} ms",
        f"{size / count / 1000:.1f} kB a document",
        "",
    )
    yield row("recalibrate", *measured(command("recalibrate", "--bins", 5)))

    empty("scale", urls[0])
    vector = {"type": "knn_vector", "dimension": vectors.shape[1], "method": {"name": "hnsw", "engine": "lucene"}}
    settings = {"index.knn": True, "index.number_of_shards": 3, "index.refresh_interval": "30s"}
    index.cluster.send("PUT", "/scale", {"settings": settings, "mappings": {"properties": {"embedding": vector}}})
    writes = (
        bulk.Write(None, {"index": {"_index": "scale", "_id": r.pop("id")}}, r) for r in copies(records, vectors, count)
    )
    assert not any(outcome.error for outcome in bulk.write(index.cluster, writes))
    yield row("enrich, two slices", *measured(*(command("enrich", "--slice", f"{n + 1}/2", node=n) for n in range(2))))
    assert [b["doc_count"] for b in index.cluster.search("scale", terms)["aggregations"]["ids"]["buckets"]] == [count]


def main():
    given = arguments(__doc__, count=300_000, dimension=32)
    records = list(with_vectors(loaded(given.data, "medical")))
    random.Random(0).shuffle(records)
    vectors = np.array([record.pop("embedding") for record in records], np.float32)[:, : given.dimension]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    with three_nodes() as nodes:
        urls = [node.url() for node in nodes]
        lines = (line for count in (given.count // 10, given.count) for line in stages(urls, records, vectors, count))
        table(
            f"Three nodes, {given.dimension} dimensions", ["Documents", "Stage", "Took", "Rate", "Peak memory"], lines
        )


if __name__ == "__main__":
    main()
