"""The owner's versions, bytes, edits and deletes all outlast fdidx's writes."""

import json
import time
from contextlib import contextmanager
from threading import Event, Timer

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st
from opensearchpy import OpenSearch

from fdidx import FdidxError, Index
from fdidx.cluster import rewrite, verbatim
from tests.corpus import documents, ids, last_writes, owners_index, put, stored, url_of, versions
from tests.standins.gateway import Gateway

ODD = '{ "body" : "Pain fell by 30% \\u00e9 😀.",\n "code": 250.10, "x": [1.2345678901234567890123, 1E2, {"fd": 1}] }'
EXTERNAL = {"version": 500, "version_type": "external"}
CODES = {"properties": {"body": {"type": "text"}, "code": {"type": "keyword"}, "x": {"enabled": False}}}


def raw(index, method, path, body=None):
    url, kind = f"{url_of(index)}/{index.name}/{path}", {"content-type": "application/json"}
    return requests.request(method, url, data=body and body.encode(), headers=kind)


def with_odd_numbers(index):
    index.cluster.send("PUT", f"/{index.name}", {"mappings": CODES})
    raw(index, "PUT", "_doc/odd?refresh", ODD).raise_for_status()
    put(index, {d["id"]: {"body": d["text"], "code": 250.5} for d in documents(9)})


def delete(index, name, remembered_for):
    index.cluster.send("PUT", f"/{index.name}/_settings", {"index.gc_deletes": remembered_for})
    raw(index, "DELETE", f"_doc/{name}?refresh").raise_for_status()
    time.sleep(0.3)  # The server's clock ticks five times a second.


@contextmanager
def just_before_the_write(index, act, loses_reply=False):
    """The index, through a gateway that lets the owner act between fdidx's last read and its write."""
    pending = [act]

    def interfere(method, path, headers, body):
        if b'{"index":' in body and pending:
            pending.pop()()
            if loses_reply:
                index.cluster.send("POST", path, body)
                return 502, {}
        return None

    with Gateway(url_of(index), interfere) as gateway:
        yield Index(index.name, gateway.url)
    assert not pending


@pytest.mark.parametrize("version", [1, 7, 1_700_000_000_000])
def test_external_versions_keep_working(index, cli, version):
    written = owners_index(index, 0) | {d["id"]: {"body": d["text"]} for d in documents(12)}
    put(index, written, version=version, version_type="external")
    assert "version" not in cli("enrich", "--versions", "external", index=index).stderr
    index.recalibrate(bins=2)
    assert set(versions(index).values()) == {version}
    put(index, {"d0": written["d0"]}, version=version + 1, version_type="external")
    assert raw(index, "DELETE", f"_doc/d1?version={version + 1}&version_type=external").status_code == 200
    assert index.uninstall().written == 10 and set(versions(index).values()) == {version, version + 1}


@pytest.mark.parametrize("kind", ["internal", "external"])
def test_other_fields_keep_their_bytes(index, kind):
    with_odd_numbers(index)
    index.enrich(versions=kind)
    index.recalibrate(bins=2)
    assert ids(index.search("pain", filter={"term": {"code": "250.10"}})) == ["odd"]
    assert raw(index, "GET", "_source/odd").text.startswith(ODD.replace("\n", " ")[:-2] + ',"fd":{')
    index.uninstall()
    assert raw(index, "GET", "_source/odd").text == ODD.replace("\n", " ")


def test_under_a_final_pipeline_an_update_that_would_do_harm_is_not_made(index):
    with_odd_numbers(index)
    raw(index, "PUT", "_doc/code?refresh", '{"body": "Pain fell.", "code": 250.10}')
    index.cluster.send(
        "PUT", f"/_ingest/pipeline/{index.name}", {"processors": [{"set": {"field": "ran", "value": 1}}]}
    )
    index.cluster.send("PUT", f"/{index.name}/_settings", {"index.final_pipeline": index.name})
    report = index.enrich()
    assert (report.written, report.failed, index.enrich().failed) == (9, 2, 2)
    assert "its number 250.10" in str(report.problems) and raw(index, "GET", "_source/odd").text == ODD
    assert not any("ran" in source for source in stored(index).values())
    put(index, {"late": {"body": "Pain fell."}}, version=1, version_type="external")
    with pytest.raises(FdidxError, match="external versions and a final pipeline"):
        index.enrich(versions="external")
    assert versions(index)["late"] == 1


@pytest.mark.parametrize("run", [Index.enrich, Index.uninstall])
@pytest.mark.parametrize(
    "action",
    [{}, {"version": 6, "version_type": "external"}, {"version": 5, "version_type": "external_gte"}],
    ids=["internal", "external", "the same version"],
)
def test_an_edit_at_the_last_moment_wins(index, run, action):
    written = owners_index(index, 12)
    put(index, written, version=5, version_type="external")
    if run is Index.uninstall:
        index.enrich(versions="external")
    edited = written["d5"] | {"body": "Pain fell by 9%."}
    with just_before_the_write(index, lambda: put(index, {"d5": edited}, **action)) as watched:
        assert run(watched, versions="external").ok
    source = stored(index)["d5"]
    assert source.pop("fd", {"token_count": 4})["token_count"] == 4 and source == edited
    assert versions(index)["d5"] == action.get("version", 6)
    assert run is Index.uninstall or index.status().coverage == 1


@pytest.mark.parametrize("run", [Index.enrich, Index.uninstall])
@pytest.mark.parametrize(
    ("kind", "memory"), [("internal", "60s"), ("internal", "0s"), ("external", "60s"), ("external", "0s")]
)
def test_a_delete_at_the_last_moment_stays(index, run, kind, memory):
    put(index, owners_index(index, 12), **(EXTERNAL if kind == "external" else {}))
    if run is Index.uninstall:
        index.enrich(versions=kind)
    with just_before_the_write(index, lambda: delete(index, "d5", memory)) as watched:
        assert run(watched, versions=kind).written == 11
    assert "d5" not in stored(index)


@pytest.mark.parametrize("run", [Index.enrich, Index.uninstall])
def test_with_internal_versions_nothing_is_lost_though_the_shard_forgets_and_no_reply_comes(index, run):
    owners_index(index, 12)
    if run is Index.uninstall:
        index.enrich()

    def act():
        delete(index, "d5", "0s")
        delete(index, "d6", "0s")
        put(index, {"d6": {"body": "Written anew."}, "d7": {"body": "Edited."}})

    with just_before_the_write(index, act, loses_reply=True) as watched:
        assert run(watched).ok
    bodies = {name: source["body"] for name, source in stored(index).items()}
    assert (bodies.get("d5"), bodies["d6"], bodies["d7"]) == (None, "Written anew.", "Edited.")


def test_a_delete_stays_though_the_shard_is_reopened_and_forgets_it(index):
    owners_index(index, 12)

    def delete_and_reopen():
        delete(index, "d5", "60s")
        for step in ("_close", "_open"):
            raw(index, "POST", step).raise_for_status()

    with just_before_the_write(index, delete_and_reopen) as watched:
        assert watched.enrich(versions="external").written == 11
    assert "d5" not in stored(index)


def test_a_write_that_outlasts_the_clients_timeout_is_still_undone(index):
    owners_index(index, 12)
    stall_has_ended = Event()

    def delete_and_stall():
        delete(index, "d5", "0s")
        time.sleep(2)
        stall_has_ended.set()

    with just_before_the_write(index, delete_and_stall) as watched:
        impatient = Index(index.name, client=OpenSearch(watched.cluster.url, timeout=2))
        assert impatient.enrich(versions="external").written == 11
        stall_has_ended.wait()
        time.sleep(0.3)
    assert "d5" not in stored(index)


def test_a_write_does_not_wait_for_a_shard_that_returns_with_no_memory(index):
    owners_index(index, 12)
    where = "index.routing.allocation.require._name"
    come_back = Timer(3, index.cluster.send, ["PUT", f"/{index.name}/_settings", {where: None}])

    def take_away():
        mappings = raw(index, "GET", "_mapping").json()[index.name]["mappings"]
        index.cluster.send("DELETE", f"/{index.name}")
        body = {"settings": {"index.knn": True, where: "nowhere"}, "mappings": mappings}
        index.cluster.send("PUT", f"/{index.name}", body, wait_for_active_shards=0)
        come_back.start()

    with just_before_the_write(index, take_away) as watched:
        assert watched.enrich(versions="external").written == 0
    assert raw(index, "GET", "_stats/indexing").json()["_all"]["primaries"]["indexing"]["index_total"] == 0


def test_external_versions_on_an_index_that_forgets_deletes_are_not_written(index):
    put(index, owners_index(index, 12, settings={"index.gc_deletes": "5s"}), **EXTERNAL)
    before = last_writes(index)
    with pytest.raises(FdidxError, match="gc_deletes to 40s"):
        index.enrich(versions="external")
    assert last_writes(index) == before
    index.cluster.send("PUT", f"/{index.name}/_settings", {"index.gc_deletes": None})
    assert index.enrich(versions="external").written == 12


def test_a_source_that_has_waited_is_read_again(index, monkeypatch):
    owners_index(index, 12)
    monkeypatch.setattr(rewrite, "_FRESH_SECONDS", 1)
    kinds = []

    def slow_once(method, path, headers, body):
        if "_bulk?timeout" in path:
            kinds.append("write" if b'{"index":' in body else "read")
            time.sleep(1.1 if kinds == ["read"] else 0)
            return (429, {}) if kinds.count("write") == 1 and kinds[-1] == "write" else None
        return None

    with Gateway(url_of(index), slow_once) as gateway:
        assert Index(index.name, gateway.url).enrich(versions="external").written == 12
    assert kinds == ["read", "read", "write", "read", "write"]


def test_half_a_surrogate_pair_is_kept_and_stops_nothing(index, cli):
    with_odd_numbers(index)
    half = '{"body":"Velotrin cut pain by 30% in 200 adults \\ud83d.","code":"\\udc00"}'
    raw(index, "PUT", "_doc/half?refresh", half).raise_for_status()
    assert index.enrich(source_field="code").written == 11 and index.status().coverage == 1
    assert raw(index, "GET", "_source/half").text.startswith(half[:-1])
    hits = cli("search", "200 adults", "--json", index=index)["hits"]
    assert (hits[0]["id"], hits[0]["status"]) == ("half", "scored")


def test_scans_read_primaries(index):
    owners_index(index, 12, settings={"index.replication.type": "SEGMENT"})
    paths = []
    with Gateway(url_of(index), lambda _, path, __, body: paths.extend([path] * (b'"_seq_no"' in body))) as gateway:
        watched = Index(index.name, gateway.url)
        assert watched.enrich().written == 12
        put(index, {"new": {"body": "Pain fell."}})
        assert watched.enrich().written == 1 and watched.status().coverage == 1
    assert len(paths) >= 3 and all("_primary" in path for path in paths)


KEYS = st.sampled_from(["fd", "_source", ',"_source":', "a", 'q"}']) | st.text(max_size=3)
VALUES = st.recursive(
    st.none() | st.integers() | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.dictionaries(KEYS, VALUES, max_size=4), st.sampled_from([None, 0, 2]), st.booleans())
def test_editing_a_source_as_text_changes_only_fd(source, indent, is_compact):
    text = json.dumps(source, indent=indent, separators=(",", ":") if is_compact else None)
    reply = f'{{"items":[{{"_id":{json.dumps(text)},"_source":{text}}},{{"a":1,"_source": {text} }}]}}'
    assert verbatim.with_sources_as_text(reply)["items"] == [{"_id": text, "_source": text}, {"a": 1, "_source": text}]
    bare, fd = verbatim.split_fd(text)
    assert json.loads(bare) == {key: value for key, value in source.items() if key != "fd"}
    assert fd == (source["fd"] if isinstance(source.get("fd"), dict) else {})
    again = verbatim.with_fd(bare, {"z": 1})
    assert json.loads(again) == source | {"fd": {"z": 1}} and verbatim.split_fd(again) == (bare, {"z": 1})
