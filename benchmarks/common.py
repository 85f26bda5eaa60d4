"""What the benchmarks share."""

import argparse
import gzip
import json
import random
import subprocess
import sys
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import psutil
from opensearchpy import OpenSearch, helpers

from fdidx import FdidxError, Index
from fdidx.cluster.client import dumps
from tests.corpus import scan

FDIDX = [sys.executable, "-m", "fdidx.cli"]
VECTOR = {"type": "knn_vector", "dimension": 384, "method": {"name": "hnsw", "engine": "lucene", "space_type": "l2"}}


def arguments(description, **defaults):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    return parser.parse_args()


def rows(*paths):
    for path in paths:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield from map(json.loads, file)


def corpus_files(data, name):
    return sorted((data / name).glob("corpus/*.gz")) or [data / name / "corpus.jsonl.gz"]


def loaded(data, name, suffix="", **options):
    """An index of one corpus. It is kept, so only the first run embeds."""
    index = Index(f"bench-{name}{suffix}")
    assert index.ingest(corpus_files(data, name), **options).ok
    return index


def empty(name, url=None):
    index = Index(name, url)
    with suppress(FdidxError):
        index.cluster.send("DELETE", f"/{name}")
    return index


def owners(records, settings=None, url=None):
    """An index that someone else has filled, with a plain client for it."""
    index = empty("bench-owner", url)
    client = OpenSearch(index.cluster.url, timeout=120)
    mapping = {"properties": {"text": {"type": "text"}, "embedding": VECTOR}}
    body = {"settings": {"index.knn": True} | (settings or {}), "mappings": mapping}
    client.indices.create(index=index.name, body=body)
    helpers.bulk(client, ({"_index": index.name, "_id": each["id"], "_source": each} for each in records))
    client.indices.refresh(index=index.name)
    return index, client


def command(*words):
    subprocess.run([*FDIDX, *map(str, words)], check=True, capture_output=True)


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def table(title, header, lines):
    print(f"\n### {title}\n")
    for cells in chain([header, ["---"] * len(header)], lines):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def with_vectors(index, *fields):
    """An index's documents, as records that bring their own vectors."""
    for hit in scan(index, {"_source": ["title", "text", "source", "embedding", *fields]}):
        yield {"id": hit["_id"]} | hit["_source"]


def medical_records(data):
    """The medical corpus with its vectors, in a fixed random order."""
    records = [each | {"embedding": np.float32(each["embedding"])} for each in with_vectors(loaded(data, "medical"))]
    records.sort(key=lambda record: record["id"])
    random.Random(0).shuffle(records)
    return records


def grown(records, count):
    """So many records. Past the real ones come copies, each without one sentence and with its vector moved a little."""
    rng, noise = random.Random(0), np.random.default_rng(0)
    yield from records[:count]
    for number in range(len(records), count):
        record = records[number % len(records)]
        parts = record["text"].split(". ")
        if len(parts) > 1:
            del parts[rng.randrange(len(parts))]
        moved = np.float32(record["embedding"] + noise.normal(0, 0.015, len(record["embedding"])))
        yield record | {"id": f"{record['id']}-{number}", "text": ". ".join(parts), "embedding": moved}


def as_json(records):
    """With vectors as lists of the shortest decimals that give their float32, as in an exported file."""
    return (json.loads(dumps(record)) for record in records)


def measured(*commands):
    """Run Python processes side by side. Returns the seconds taken, and the most megabytes that any held."""
    start, peak = time.perf_counter(), 0
    running = [psutil.Popen([sys.executable, *map(str, each)], stdout=subprocess.DEVNULL) for each in commands]
    while alive := [process for process in running if process.poll() is None]:
        with suppress(psutil.Error):
            peak = max(peak, *(process.memory_info().rss for process in alive))
        time.sleep(0.05)
    assert not any(process.returncode for process in running)
    return time.perf_counter() - start, peak / 1e6
