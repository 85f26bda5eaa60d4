"""Every command as a new process, beside its Python and REST twins, on a small index and a large one."""

import statistics
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import fdidx
from benchmarks.common import arguments, as_json, command, empty, grown, medical_records, owners, seconds, table
from fdidx.cluster.client import ndjson
from fdidx.embed import DEFAULT_MODEL, NamedModel

QUERIES = 50


def write_times(records, file, by_command):
    """Seconds for each step in the life of an ingested index, and of someone else's."""
    ours = empty("bench-interfaces")
    theirs, _ = owners(records)
    ingest = (
        ["ingest", file, "-i", ours.name, "--model", DEFAULT_MODEL],
        partial(ours.ingest, file, model=DEFAULT_MODEL),
    )
    enrich = ["enrich", "-i", theirs.name, "--versions", "internal"], partial(theirs.enrich, versions="internal")
    steps = {
        "`score`": (["score", file], lambda: deque(fdidx.score(file), 0)),
        "`ingest`, vectors given": ingest,
        "`ingest` again": ingest,
        "`enrich`": enrich,
        "`enrich` again": enrich,
        "`status`": (["status", "-i", theirs.name], theirs.status),
        "`recalibrate`": (["recalibrate", "-i", theirs.name, "--bins", 5], partial(theirs.recalibrate, bins=5)),
        "`uninstall`": (["uninstall", "-i", theirs.name, "--yes"], theirs.uninstall),
    }
    return {name: seconds(command, *words) if by_command else seconds(call) for name, (words, call) in steps.items()}


def read_steps(index, question, queries, qrels):
    """Each as the words of its command, its call in Python, and its template if it has one."""
    vector = NamedModel(DEFAULT_MODEL).embed([question])[0]

    def template(name, **params):
        body = {"id": f"fdidx-{index.name}-{name}", "params": params}
        return partial(index.cluster.send, "POST", f"/{index.name}/_search/template", body)

    def search(mode):
        return ["search", question, "--mode", mode], partial(index.search, question, mode=mode)

    judged = ["--queries", queries, "--qrels", qrels]
    return {
        "`search`": (*search("fd"), template("vector", vector=vector)),
        "`search`, `bm25-fd`": (*search("bm25-fd"), template("text", q=question)),
        "`search`, `hybrid-fd`": (*search("hybrid-fd"), template("hybrid", q=question, vector=vector)),
        "`context`": (["context", question], partial(index.context, question), None),
        "`search --queries`": (
            ["search", "--queries", queries, "--run", queries.with_suffix(".run")],
            partial(index.search_many, queries, documents=False),
            None,
        ),
        "`context --queries`": (
            ["context", "--queries", queries, "--json"],
            partial(index.context_many, queries),
            None,
        ),
        "`eval`": (["eval", *judged], partial(index.eval, queries, qrels), None),
        "`tune`": (["tune", *judged], partial(index.tune, queries, qrels), None),
        "`align`": (["align", "--queries", queries], partial(index.align, queries), None),
        "`audit`": (["audit"], index.audit, None),
        "`dashboards`": (["dashboards"], index.dashboards, None),
    }


def usual_seconds(call):
    """The median of as many calls as fit in a second and a half, after the first."""
    times = [seconds(call)]
    while len(times) < 2 or (sum(times) < 1.5 and len(times) < 200):
        times.append(seconds(call))
    return statistics.median(times[1:])


def all_times(records, folder):
    file, queries, qrels = (folder / name for name in ("corpus.jsonl", "queries.jsonl", "qrels.tsv"))
    asked = [record for record in records if record["title"]][:QUERIES]
    file.write_bytes(ndjson(records))
    queries.write_bytes(ndjson({"id": each["id"], "text": each["title"]} for each in asked))
    qrels.write_text("".join(f"{each['id']}\t{each['id']}\t1\n" for each in asked))
    commands, calls = (write_times(records, file, by_command) for by_command in (True, False))
    times = {name: [commands[name], calls[name], None] for name in commands}
    index = fdidx.Index("bench-interfaces")
    for name, (words, *twins) in read_steps(index, asked[0]["title"], queries, qrels).items():
        times[name] = [call and usual_seconds(call) for call in (partial(command, *words, "-i", index.name), *twins)]
    return times


def shown(took):
    return "" if took is None else f"{took:.1f} s" if took >= 1 else f"{float(f'{1000 * took:.2g}'):g} ms"


def main():
    given = arguments(__doc__, small=60, large=30_000)
    records, counts = medical_records(given.data), (given.small, given.large)
    with tempfile.TemporaryDirectory() as folder:
        small, large = (all_times(list(as_json(grown(records, count))), Path(folder)) for count in counts)
    header = [f"{count:,}: {way}" for count in counts for way in ("command", "Python", "REST")]
    table("Time", ["", *header], ([name, *map(shown, small[name] + large[name])] for name in small))
    empty("bench-interfaces")
    empty("bench-owner")


if __name__ == "__main__":
    main()
