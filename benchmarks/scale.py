"""How time and memory grow at ten times the documents, with the real texts and their vectors of 384."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import FDIDX, arguments, as_json, empty, grown, measured, medical_records, owners, seconds, table
from fdidx.cluster.client import dumps
from fdidx.embed import DEFAULT_MODEL
from fdidx.evaluation.queries import read_queries


def require_one_calibration(index, count):
    terms = {"size": 0, "aggs": {"ids": {"terms": {"field": "fd.calibration"}}}}
    buckets = index.cluster.search(index.name, terms)["aggregations"]["ids"]["buckets"]
    assert [bucket["doc_count"] for bucket in buckets] == [count]


def stages(records, questions, count):
    """Each stage's seconds, and the megabytes that its process held if it had one of its own."""
    found = {}
    index = empty("bench-scale")

    def run(stage, *words):
        found[stage] = measured([*FDIDX[1:], stage, *words, "--index", index.name])

    with tempfile.TemporaryDirectory() as folder:
        with (file := Path(folder, "corpus.jsonl")).open("wb") as lines:
            lines.writelines(dumps(record) + b"\n" for record in grown(records, count))
        run("ingest", file, "--model", DEFAULT_MODEL)
    for call in (index.search, index.context):
        times = [seconds(call, question) for question in questions * 2][len(questions) :]
        found[call.__name__] = np.median(times), None
    size = index.cluster.send("GET", f"/{index.name}/_stats/store")["_all"]["primaries"]["store"]["size_in_bytes"]
    print(f"{count:,} documents take {size / count / 1000:.1f} kB each.", flush=True)
    empty(index.name)

    index, _ = owners(as_json(grown(records, count)))
    run("enrich", "--versions", "external")
    run("status")
    run("recalibrate", "--bins", 5)
    require_one_calibration(index, count)
    empty(index.name)
    return found


def shown(took, megabytes):
    return f"{took:.0f} s, {megabytes:.0f} MB" if megabytes else f"{1000 * took:.0f} ms"


def main():
    given = arguments(__doc__, count=100_000)
    records, counts = medical_records(given.data), (given.count // 10, given.count)
    questions = [query.text for query in read_queries(given.data / "medical/queries/reviews.jsonl")][:200]
    small, large = (stages(records, questions, count) for count in counts)
    lines = [
        [name, shown(*small[name]), shown(*large[name]), f"{large[name][0] / small[name][0]:.1f}x"] for name in small
    ]
    table("Time and peak memory", ["", *(f"{count:,} documents" for count in counts), "Growth in time"], lines)


if __name__ == "__main__":
    main()
