"""What the benchmarks share."""

import argparse
import gzip
import json
import time
from contextlib import suppress
from pathlib import Path

from fdidx import FdidxError, Index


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
    for cells in (header, ["---"] * len(header), *lines):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
