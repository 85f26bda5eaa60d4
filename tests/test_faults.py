"""After any fault, a rerun leaves the index as an undisturbed run would. `make faults` runs the slow part."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fdidx import FdidxError, Index, LocalServer
from fdidx.cluster.client import Cluster
from fdidx.streams import in_processes
from tests import test_accounting, test_readers, test_scorer
from tests.corpus import documents, ids, owners_index, stored, url_of, vector, write_jsonl
from tests.nodes import three_nodes
from tests.standins.gateway import Gateway, is_write

slow = pytest.mark.faults
COUNT = 1200
HEEDING_CTRL_C = ["env", "--default-signal=INT"]  # A shell's background job ignores it, and so do its children.
FDIDX = [sys.executable, "-m", "fdidx.cli"]


def state(index):
    status = index.status()
    return stored(index), status.profile.model_dump(exclude={"names"}), set(status.scripts.values())


def prepared(index, command, file):
    """Set an index up for a command, and give the command's arguments."""
    if command == "ingest":
        return ["ingest", str(file)]
    owners_index(index, COUNT)
    if command == "enrich":
        return ["enrich"]
    index.enrich()
    return ["recalibrate", "--bins", "5"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("faults") / "corpus.jsonl", documents(COUNT))


@pytest.fixture(scope="module", params=["ingest", "enrich", "recalibrate"])
def undisturbed(request, new_index, url, file):
    """A command, the state that it leaves, and which of its requests are writes."""
    index, writes = new_index(), []
    arguments = prepared(index, request.param, file)
    with Gateway(url, lambda *asked: writes.append(is_write(*asked))) as gateway:
        subprocess.run([*FDIDX, *arguments, "-i", index.name, "--url", gateway.url], check=True, capture_output=True)
    return request.param, state(index), writes


@pytest.mark.parametrize(
    ("sign", "seed"),
    [
        (signal.SIGKILL, None),
        *(pytest.param(signal.SIGKILL, seed, marks=slow) for seed in range(8)),
        *(pytest.param(signal.SIGINT, seed, marks=slow) for seed in (None, 8)),
    ],
)
def test_a_killed_run_is_finished_by_the_next(undisturbed, index, url, file, cli, sign, seed):
    command, expected, writes = undisturbed
    arguments, seen = prepared(index, command, file), []
    # With no seed, in the middle of the writes; with one, at a random request.
    at = writes.index(True) + 2 if seed is None else random.Random(seed).randint(1, len(writes))
    with Gateway(url, lambda *_: seen.append(process.send_signal(sign) if len(seen) + 1 == at else None)) as gateway:
        words = [*HEEDING_CTRL_C, *FDIDX, *arguments, "-i", index.name, "--url", gateway.url]
        process = subprocess.Popen(words, stderr=subprocess.PIPE)
        said = process.communicate()[1]
    assert process.returncode == (130 if sign == signal.SIGINT else -sign) and b"Traceback" not in said
    cli(*arguments, index=index)
    assert state(index) == expected


def test_a_killed_worker_is_a_message():
    with pytest.raises(FdidxError, match="worker process was killed"):
        list(in_processes(signal.raise_signal, [signal.SIGKILL]))


def test_workers_end_when_their_parent_is_killed():
    code = "import time; from fdidx.streams import in_processes\nfor _ in in_processes(time.sleep, [0, 99]): print()"
    process = subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    process.stdout.readline()
    process.kill()
    assert process.communicate(timeout=30)[0] == b""  # The pipe stays open as long as a worker lives.


def test_busy_answers_are_retried_item_by_item(index, url, cluster):
    bulks = []

    def busy(method, path, headers, body):
        if "_bulk" not in path:
            return None
        bulks.append(body.splitlines(keepends=True))
        if len(bulks) != 2:
            return (429, {}) if len(bulks) == 1 else None
        taken = cluster.send("POST", "/_bulk", b"".join(bulks[-1][:20]))["items"]
        return 200, {"items": taken + [{"index": {"status": 429, "error": {"type": "rejected"}}}] * 20}

    with Gateway(url, busy) as gateway:
        assert Index(index.name, gateway.url).ingest(documents(30)).written == 30
    assert [len(lines) // 2 for lines in bulks] == [31, 31, 21] and len(stored(index)) == 30


@pytest.mark.parametrize("block", ["write", "read_only_allow_delete"])
def test_a_blocked_index_stops_the_run_and_loses_nothing(index, block):
    index.ingest(documents(30))
    index.cluster.send("PUT", f"/{index.name}/_settings", {f"index.blocks.{block}": True})
    with pytest.raises(FdidxError, match="block"):
        index.ingest(documents(60))
    index.cluster.send("PUT", f"/{index.name}/_settings", {f"index.blocks.{block}": None})
    assert index.ingest(documents(60)).written == 30


@slow
def test_a_full_disk_under_the_cluster(index, cluster):
    def watermarks(value):
        prefix = "cluster.routing.allocation.disk.watermark"
        settings = {f"{prefix}.{level}": value for level in ("low", "high", "flood_stage")}
        cluster.send("PUT", "/_cluster/settings", {"transient": settings | {"cluster.info.update.interval": "10s"}})
        deadline = time.monotonic() + 90
        while bool(value) != bool(cluster.send("GET", "/_cluster/state/blocks")["blocks"]):
            assert time.monotonic() < deadline
            time.sleep(0.5)

    index.ingest(documents(30))
    try:
        watermarks("900tb")
        with pytest.raises(FdidxError, match="disk"):
            index.ingest(documents(60))
    finally:
        watermarks(None)
    assert index.ingest(documents(60)).written == 30


def test_a_full_disk_under_the_scratch_files(index, tmp_path, cli):
    big = write_jsonl(tmp_path / "big.jsonl", [d | {"notes": "x" * 100_000} for d in documents(300)])
    limited = ["bash", "-c", 'ulimit -f 500; exec "$@"', "-", *FDIDX]
    done = subprocess.run(
        [*limited, "ingest", big, "-i", index.name, "--url", url_of(index)], capture_output=True, text=True
    )
    assert done.returncode == 1 and "TMPDIR" in done.stderr and "Traceback" not in done.stderr
    assert cli("ingest", big, "--json", index=index)["written"] == 300


@slow
def test_two_processes_race_to_calibrate(undisturbed, index, file):
    command, expected, _ = undisturbed
    run = [*FDIDX, *prepared(index, command, file), "-i", index.name, "--url", url_of(index)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: subprocess.run(run, check=True), range(2)))
    assert state(index) == expected


@slow
def test_a_node_dies_in_mid_write(new_index, file):
    (calm := new_index()).ingest(file, shards=3)
    with three_nodes() as nodes:
        direct, bulks = Index("survivor", nodes[0].url()), []

        def kill_at_the_second_write(method, path, *_):
            bulks.extend([path] * ("_bulk" in path))
            if "_bulk" in path and len(bulks) == 2:
                nodes[2].process().kill()

        with Gateway(nodes[0].url(), kill_at_the_second_write) as gateway, contextlib.suppress(FdidxError):
            Index("survivor", gateway.url).ingest(file, shards=3)
        assert not nodes[2].process()
        direct.cluster.send("GET", "/_cluster/health?wait_for_status=yellow&wait_for_nodes=2&timeout=90s")
        assert direct.ingest(file).ok and state(direct) == state(calm)
        assert ids(direct.search(vector=vector(1))) == ids(calm.search(vector=vector(1)))

        nodes[2].start()
        direct.cluster.send(
            "PUT", "/survivor/_settings", {"index.auto_expand_replicas": "false", "index.number_of_replicas": 0}
        )
        direct.cluster.send("GET", "/_cluster/health?wait_for_no_relocating_shards=true&timeout=90s")
        holders = json.dumps(direct.cluster.send("GET", "/survivor/_search_shards")["nodes"])
        next(node for node in nodes[1:] if node.folder.name in holders).process().kill()
        time.sleep(2)
        for search in (lambda: direct.search(vector=vector(1)), lambda: direct.search_many({"a": "pain", "b": "pain"})):
            with pytest.raises(FdidxError):
                search()


@slow
def test_interrupted_downloads_and_a_server_without_its_plugin(tmp_path, monkeypatch):
    home = tmp_path / "home"
    monkeypatch.setenv("FDIDX_HOME", str(home))
    monkeypatch.delenv("FDIDX_URL", raising=False)

    def killed_at(pattern, *command):
        with subprocess.Popen([*FDIDX, *command], start_new_session=True) as process:
            while not any(home.glob(pattern)):
                assert process.poll() is None
                time.sleep(0.002)
            os.killpg(process.pid, signal.SIGKILL)

    server = LocalServer()
    try:
        killed_at("*/downloads/packages/*", "local", "start")
        killed_at("*/program/lib", "local", "start")
        with monkeypatch.context() as patch:
            patch.setenv("FDIDX_KNN_ZIP", str(tmp_path / "absent.zip"))
            assert not Cluster.at(server.start()).has_knn()
        killed_at("models/*/.cache/**/*.incomplete", "demo")
        done = subprocess.run([*FDIDX, "demo"], capture_output=True, text=True, check=True)
        assert "exact cosine" in done.stderr and "C: FD*" in done.stdout
        server.stop()
        assert Cluster.at(server.start()).has_knn()
        assert Index("fdidx-demo").status().documents == 60
    finally:
        server.stop()


@slow
def test_fuzzing(tmp_path_factory):
    """The property tests again, which `make faults` gives 5,000 fresh examples each."""
    test_scorer.test_any_text_gives_claims_that_stand_in_it()
    test_scorer.test_chunks_lose_nothing_and_keep_to_their_size()
    test_accounting.test_every_record_arrives_or_is_named(tmp_path_factory)
    test_readers.test_any_cell_survives_a_table(tmp_path_factory)
