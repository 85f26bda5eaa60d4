"""Staying current: reruns, `follow`, `annotate` and `status --check`."""

import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from fdidx import FdidxError, Index, LocalServer, Scorer, TextScore
from fdidx.cluster.errors import ClusterError
from fdidx.cluster.index_client import IndexClient
from fdidx.density.offline import score_text
from fdidx.indexer.enrich.checkpoint import Checkpoint
from tests.corpus import documents, owners_index, put, stored, text, url_of, versions
from tests.standins.gateway import Gateway

TRIAL = "In this double-blind trial, 240 patients were randomly assigned to velotrin or placebo. Pain fell by 31%."


def eventually(is_so, seconds=60):
    deadline = time.monotonic() + seconds
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_current(index):
    try:
        status = index.status()
    except FdidxError:
        return False
    return status.coverage == 1 and not status.outdated and not status.faults()


@contextmanager
def following(index, **options):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(Index(index.name, url_of(index)).enrich, follow=True, stop=stop, **options)
        try:
            eventually(lambda: is_current(index) or run.done())
            yield run
        finally:
            stop.set()
        run.result()


def follower(index):
    command = [sys.executable, "-m", "fdidx.cli", "enrich", "--follow", "-i", index.name, "--url", url_of(index)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def read_by(index, **options):
    """A run's report, and how many documents it read."""
    counts = [0]
    progress = lambda stage, done, total: counts.append(done) if stage == "Reading" else None  # noqa: E731
    return Index(index.name, url_of(index), progress=progress).enrich(**options), max(counts)


@pytest.mark.parametrize("shards", [1, 3])
def test_a_rerun_reads_only_what_has_been_written_since(index, shards):
    written = owners_index(index, settings={"index.number_of_shards": shards})
    assert [read_by(index)[1] for _ in range(2)] == [120, 0]
    put(index, {"d1": written["d1"], "new": written["d2"]})
    index.cluster.send("DELETE", f"/{index.name}/_doc/d3")
    report, read = read_by(index)
    assert (report.written, report.unchanged, read) == (2, 118, 2)
    assert read_by(index, rescan=True)[1] == 120 and read_by(index)[1] == 0
    report, read = read_by(index, source_field="kind")
    assert (report.written, read) == (120, 120)


def test_a_write_during_a_run_is_not_passed_over(index):
    written, pending = owners_index(index, 30), [True]

    def write(method, path, headers, body):
        if b'{"index":' in body and b'"d0"' in body and pending and pending.pop():
            put(index, {"late": written["d0"]})

    with Gateway(url_of(index), write) as gateway:
        assert Index(index.name, gateway.url).enrich().written == 30
    assert index.enrich().written == 1


def test_a_new_chunk_brings_its_tier_to_the_rest_of_its_paper_and_no_others_are_read(index):
    owners_index(index, 0)
    put(index, {f"{paper}{n}": {"body": "Pain is common.", "kind": paper} for paper in "ab" for n in range(4)})
    index.enrich(parent_field="kind")
    put(index, {"a9": {"body": TRIAL, "kind": "a"}})
    assert index.enrich().written == 5 and index.status().tiers == {"CLINICAL_RCT (inferred)": 5, "none": 4}


def test_a_document_with_someone_elses_fd_fails_alone_and_on_every_run(index):
    owners_index(index, 12, mapping={"dynamic": False})
    index.enrich()
    put(index, {"theirs": {"body": "Words.", "fd": {"mine": 1}}, "new": {"body": TRIAL}})
    reports = index.enrich(), index.enrich()
    assert [(each.written, each.failed) for each in reports] == [(1, 1), (0, 1)]
    assert stored(index)["theirs"]["fd"] == {"mine": 1}


def test_runs_on_an_index_with_nothing_to_score_do_not_grow_its_mapping(index):
    owners_index(index, 0)
    mappings = []
    for name in "abc":
        put(index, {name: {"body": "Die Behandlung mit velotrin wurde von der Klinik beendet."}})
        assert index.enrich().unreadable == 1
        mappings.append(index.cluster.send("GET", f"/{index.name}/_mapping"))
    assert mappings[0] == mappings[2]


def test_it_follows_an_alias_through_a_rollover_and_a_swap(index):
    send, name = index.cluster.send, index.name
    send("PUT", f"/{name}-000001", {"aliases": {name: {"is_write_index": True}}})
    first = {d["id"]: {"body": d["text"], "notes": "x", "kind": "rct"} for d in documents(20)}
    threading.Timer(1, put, [index, first]).start()  # It waits for them.
    fields = {"text_field": "body", "source_field": "kind", "source_map": {"rct": "CLINICAL_RCT"}}
    with following(index, versions="external", **fields):
        send("POST", f"/{name}/_rollover")
        send("PUT", f"/{name}-000001/_settings", {"index.blocks.write": True})
        put(index, {"rolled": {"body": TRIAL, "kind": "rct"}})
        eventually(lambda: is_current(index))
        send("PUT", f"/{name}-next")
        swap = [{"remove": {"index": f"{name}-0*", "alias": name}}, {"add": {"index": f"{name}-next", "alias": name}}]
        send("POST", "/_aliases", {"actions": swap})
        time.sleep(1)
        put(index, {"swapped": {"body": TRIAL, "content": "x", "kind": "rct"}})
        eventually(lambda: is_current(index))
    assert index.status().tiers == {"CLINICAL_RCT": 1} and versions(index) == {"swapped": 1}


def test_it_keeps_what_others_set_and_stops_when_fd_is_uninstalled(index):
    written = owners_index(index, 30)
    with following(index, authority={"NEWS": 0.1}) as run:
        eventually(lambda: Checkpoint.load(IndexClient(index.cluster, index.name)))  # Its first round has ended.
        index.enrich(authority={"NEWS": 0.2})
        index.recalibrate(bins=2)
        put(index, {"d0": written["d0"]})
        eventually(lambda: is_current(index))
        assert index.status().profile.authority["NEWS"] == 0.2
        index.uninstall()
        eventually(run.done)
    assert stored(index) == written


def test_it_asks_again_for_a_failed_document_but_not_in_every_round(index, monkeypatch):
    monkeypatch.setattr("fdidx.indexer.enrich.follow._FIRST_RETRY_SECONDS", 4)
    written, asked = owners_index(index, 12), []

    class FailsOnce(Scorer):
        name = identity = "fails-once"

        def score(self, texts):
            for each in texts():
                asked.extend([time.monotonic()] * (each == TRIAL))
                yield TextScore("unscored", 1) if each == TRIAL and len(asked) == 1 else score_text(each)

    with following(index, scorer=FailsOnce()):
        put(index, {"hard": {"body": TRIAL}})
        while len(asked) < 2:
            put(index, {"d0": written["d0"]})
        eventually(lambda: is_current(index))
    assert len(asked) == 2 and 4 < asked[1] - asked[0] < 30


@pytest.mark.faults
@pytest.mark.parametrize("wait", [0, 3], ids=["in a round", "idle"])
def test_it_outlasts_a_restart_of_the_cluster(wait):
    server = LocalServer(node="restarting", settings={"http.port": 9298, "transport.port": 9398})
    index = Index("restarted", server.start())
    try:
        index.cluster.send("DELETE", "/restarted?ignore_unavailable=true")
        written = owners_index(index, 30)
        with following(index):
            time.sleep(wait)
            server.process().kill()
            eventually(lambda: not server.process())
            server.start()
            put(index, {"after": written["d0"]})
            eventually(lambda: is_current(index))
    finally:
        server.stop()


def test_sigterm_stops_it_cleanly_and_it_goes_on_from_there(index):
    written = owners_index(index, 30)
    process = follower(index)
    assert "Following" in next(line for line in process.stderr if "30 written" in line)
    put(index, {"new": written["d0"]})
    eventually(lambda: is_current(index))
    time.sleep(1)
    process.terminate()
    said, complained = process.communicate(timeout=10)
    assert (process.returncode, said.split(",")[0], complained) == (0, "31 written", "")
    assert read_by(index)[1] == 0


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        pytest.param(kind, seed, marks=[pytest.mark.faults] * (seed > 0))
        for kind, seeds in (("external", range(6)), ("internal", range(6, 9)))
        for seed in seeds
    ],
)
def test_the_owner_loses_nothing_to_two_followers_that_are_killed(index, kind, seed, monkeypatch):
    monkeypatch.setenv("FDIDX_VERSIONS", kind)
    rng, send = random.Random(seed), index.cluster.send
    sources = owners_index(index, 60, settings={"index.number_of_shards": 2})
    external = dict.fromkeys((f"e{n}" for n in range(30 if kind == "external" else 0)), 0)
    followers = [follower(index) for _ in range(2)]
    eventually(lambda: is_current(index))
    try:
        for step in range(900):
            name = rng.choice([*external, *(f"d{n}" for n in range(60))])
            path, version, chance = f"/{index.name}/_doc/{name}", {}, rng.random()
            if name in external:
                external[name] += 1
                version = {"version": external[name], "version_type": "external"}
            if chance < 0.2 and name in sources:
                send("DELETE", path, **version)
                del sources[name]
            elif chance < 0.5 and name in sources and not version:
                sources[name] = sources[name] | {"body": text(rng)}
                update = {"doc": {"body": sources[name]["body"]}}
                send("POST", f"/{index.name}/_update/{name}", update, retry_on_conflict=9)
            else:
                sources[name] = {"body": text(rng), "step": step}
                send("PUT", path, sources[name], **version)
            if step % 150 == 149:
                victim = followers.pop(0)
                victim.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
                assert "Traceback" not in victim.communicate()[1]
                followers.append(follower(index))
            time.sleep(0.012)
        eventually(lambda: is_current(index))
        assert all(each.poll() is None for each in followers)
    finally:
        for each in followers:
            each.kill()
            each.communicate()
    assert {name: {k: v for k, v in each.items() if k != "fd"} for name, each in stored(index).items()} == sources
    assert all(version == external.get(name, version) for name, version in versions(index).items())


def test_follow_refuses_what_does_not_apply_and_fails_at_once_on_a_wrong_name(index):
    with pytest.raises(ClusterError, match="no such index"):
        index.enrich(follow=True)
    for options in ({"follow": True, "dry_run": True}, {"stop": threading.Event()}):
        with pytest.raises(FdidxError, match="with `follow`"):
            index.enrich(**options)


def test_an_annotated_document_is_just_what_enrich_would_write(index):
    written = owners_index(index, 30, mapping={"dynamic": "strict", "properties": {"retracted": {"type": "boolean"}}})
    index.enrich(source_field="kind", source_map={"other": "NEWS"}, store_claims=True)
    assert {name: index.annotate(source) for name, source in written.items()} == stored(index) != written
    edited = stored(index)["d0"] | {"body": TRIAL}
    put(index, {"d0": index.annotate(edited), "gone": index.annotate({"body": TRIAL, "retracted": True})})
    assert index.enrich().written == 0 and index.status().retracted == 1
    for bad, message in (
        ({"text": TRIAL}, "no text in body"),
        ({"body": TRIAL, "fd": 1}, "not fdidx's"),
        (TRIAL, "a dict"),
    ):
        with pytest.raises(FdidxError, match=message):
            index.annotate(bad)


def test_status_can_drive_an_alert(index, cli):
    written = owners_index(index, 12)
    index.enrich()
    cli("status", "--check", index=index)
    put(index, {"new": written["d0"]})
    index.cluster.send("POST", f"/{index.name}/_update/d3", {"doc": {"body": "Pain fell."}})
    assert "2 documents have no current figures" in cli("status", "--check", "--allow", 1, index=index, status=1).stderr
    assert cli("status", "--check", "--json", index=index, status=1)["missing"] == 1
    cli("status", "--check", "--allow", 2, index=index)
    index.enrich()
    index.cluster.send("DELETE", f"/_scripts/fdidx-{index.name}-rescorer")
    assert "rescorer is missing" in cli("status", "--check", index=index, status=1).stderr
    index.enrich()
    cli("status", "--check", index=index)
