"""What the benchmarks share."""

import argparse
import gzip
import json
import subprocess
import sys
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path

import psutil

from fdidx import FdidxError, Index
from tests.corpus import scan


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
