"""Hosts, credentials, retries, and what a gateway or another server can do to a run."""

import base64
import logging
import re
import socket
from contextlib import nullcontext

import pytest
from opensearchpy import AsyncOpenSearch, OpenSearch, RequestsHttpConnection

from fdidx import FdidxError, Index
from tests.corpus import documents, ids, owners_index, put, stored, vector
from tests.standins.gateway import Gateway, is_write


def refuse_unless(expected):
    return lambda method, path, headers, body: (
        None if headers.get("authorization", "").startswith(expected) else (401, b"no")
    )


def test_sigv4(sample, url, monkeypatch):
    for name, value in {"ACCESS_KEY_ID": "AKIDTEST", "SECRET_ACCESS_KEY": "x", "EC2_METADATA_DISABLED": "true"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    with Gateway(url, refuse_unless("AWS4-HMAC-SHA256 Credential=AKIDTEST/")) as gateway:
        assert Index(sample.name, gateway.url, aws_region="eu-west-1").search("sleep").hits


@pytest.fixture
def down():
    """The address of a host that takes no connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


@pytest.mark.parametrize("kind", [None, RequestsHttpConnection], ids=["urllib3", "requests"])
def test_the_users_own_client_carries_every_request(index, url, down, monkeypatch, kind):
    monkeypatch.setenv("FDIDX_URL", down)
    with Gateway(url, refuse_unless("Bearer mine")) as gateway:
        client = OpenSearch([down, gateway.url], headers={"authorization": "Bearer mine"}, connection_class=kind)
        mine = Index(index.name, client=client)
        assert mine.ingest(documents(30)).written == 30
        assert ids(mine.search(vector=vector(1))) == ids(index.search(vector=vector(1)))
        assert len(mine.search_many({"a": "pain", "b": "sleep"})["a"]) == 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"client": OpenSearch(), "url": "http://127.0.0.1:1"}, "brings its own"),
        ({"client": OpenSearch(), "user": "ann"}, "brings its own"),
        ({"client": AsyncOpenSearch()}, "must be an opensearchpy.OpenSearch"),
        ({"user": "ann"}, "`user` does not apply to the local server"),
        ({"url": "http://127.0.0.1:1", "password": "x"}, "without `user`"),
        ({"url": "http://127.0.0.1:1", "ca_certs": "ca.pem"}, "`ca_certs` does not apply to an http"),
        ({"url": "127.0.0.1:1", "client_cert": "me.pem", "insecure": True}, "with `insecure`"),
        ({"url": "127.0.0.1:1", "client_key": "me.key"}, "without `client_cert`"),
        ({"url": ["http://ann:a@127.0.0.1:1", "http://bob:b@127.0.0.1:2"]}, "different credentials"),
        ({"url": []}, "lists no address"),
        ({"url": "one,two"}, "must look like"),
    ],
)
def test_a_connection_setting_is_applied_or_refused(monkeypatch, settings, message):
    monkeypatch.delenv("FDIDX_URL", raising=False)
    with pytest.raises(FdidxError, match=message):
        Index("x", **settings)


def test_a_host_that_is_down_is_passed_over(sample, url, down, cli):
    expected = ids(sample.search("sleep"))
    for urls in ([down, url], f"{url}, {down}"):
        index = Index(sample.name, urls)
        assert [ids(index.search("sleep")) for _ in range(3)] == [expected] * 3
    assert cli("search", "sleep", "--url", down, "--json", index=sample)["hits"][0]["id"] == expected[0]


def test_a_host_that_hangs_is_passed_over(sample, url, monkeypatch):
    expected = ids(sample.search("sleep"))
    monkeypatch.setattr("fdidx.cluster.connection._TIMEOUT", 2)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        index = Index(sample.name, [url, f"http://127.0.0.1:{deaf.getsockname()[1]}"])
        assert [ids(index.search("sleep")) for _ in range(3)] == [expected] * 3


@pytest.mark.parametrize("status", [429, 503])
def test_reads_are_retried(sample, url, status):
    seen = []

    def busy_at_first(method, path, headers, body):
        seen.append(path)
        return (status, {}) if seen.count(path) == 1 else None

    with Gateway(url, busy_at_first) as gateway:
        index = Index(sample.name, gateway.url)
        assert ids(index.search("sleep")) == ids(index.search_many({"a": "sleep", "b": "pain"})["a"])
        assert index.search("sleep").hits == sample.search("sleep").hits


def test_a_refusal_is_not_retried(url):
    seen = []
    with Gateway(url, lambda *request: seen.append(request) or (403, {})) as gateway, pytest.raises(FdidxError):
        Index("x", gateway.url).search("sleep")
    assert len(seen) == 1


def test_debug_logging_shows_requests_and_timings_and_no_secrets(sample, url, cli, caplog):
    with Gateway(url) as gateway, caplog.at_level(logging.DEBUG, "fdidx"):
        address = gateway.url.replace("//", "//ann:hunter2@")
        Index(sample.name, address).search("somnavex")
        shown = cli("--debug", "search", "somnavex", "--index", sample.name, "--url", address).stderr
    assert re.search(rf"POST /{sample.name}/_search.* in [\d.]+ ms", shown)
    assert "/_search" in caplog.text
    for secret in ("hunter2", base64.b64encode(b"ann:hunter2").decode(), "somnavex"):
        assert secret not in shown + caplog.text


@pytest.mark.parametrize("password", ["hunter2#x", "12#hunter2", "12/hunter2", "12?hunter2", "[hunter2"])
def test_a_password_that_breaks_the_url_is_not_printed(cli, password):
    message = cli("status", "--index", "x", "--url", f"http://127.0.0.1:{password}@127.0.0.1:1", status=1).stderr
    assert "must look like" in message and "hunter2" not in message


def test_an_unreachable_host_is_one_line(cli, down):
    message = cli("status", "--index", "x", "--url", down.replace("//", "//me:hunter2@"), status=1).stderr
    assert message.startswith("Error: Cannot reach") and message.count("\n") == 1 and "hunter2" not in message


@pytest.mark.parametrize("version", [{"distribution": "opensearch", "number": "2.9.0"}, {"number": "8.15.0"}])
def test_an_unsupported_version(url, version):
    with (
        Gateway(url, lambda *_: (200, {"version": version})) as gateway,
        pytest.raises(FdidxError, match=r"2\.19 or later"),
    ):
        Index("x", gateway.url).status()


def saying(url, about):
    """The cluster, with another answer to who it is."""
    return Gateway(url, lambda method, path, *_: (200, about) if path == "/" else None)


@pytest.mark.parametrize(("lucene", "works"), [(None, True), ("9.7.0", False)])
def test_amazons_compatibility_mode(sample, url, cluster, lucene, works):
    about = cluster.send("GET", "/")
    about["version"] = {"number": "7.10.2", "lucene_version": lucene or about["version"]["lucene_version"]}
    outcome = nullcontext() if works else pytest.raises(FdidxError, match=r"Lucene 9\.7\.0")
    with saying(url, about) as gateway, outcome:
        assert Index(sample.name, gateway.url).search("sleep").hits


@pytest.mark.parametrize("command", ["ingest", "enrich"])
def test_batches_shrink_to_what_a_gateway_takes(index, url, command):
    records = [each | {"notes": "x" * 3000} for each in documents(120)]
    records[7]["notes"] *= 40
    if command == "enrich":
        owners_index(index, 0)
        put(index, {each["id"]: {"body": each["text"], "notes": each["notes"]} for each in records})
    with Gateway(url, lambda *asked: (413, b"<html>") if len(asked[3]) > 100_000 else None) as gateway:
        limited = Index(index.name, gateway.url)
        report = limited.ingest(records) if command == "ingest" else limited.enrich(text_field="body")
    assert (report.written, report.failed) == (119, 1) and re.search("d7.*413", str(report.problems[0]))


@pytest.mark.parametrize("command", ["ingest", "recalibrate", "enrich's check", "enrich"])
def test_no_write_creates_an_index_that_was_deleted_just_before(index, url, cluster, command):
    def delete(method, path, headers, body):
        if "_bulk" in path and (command == "enrich's check" or is_write(method, path, headers, body)):
            cluster.send("DELETE", f"/{index.name}?ignore_unavailable=true")

    owners_index(index, 12) if command.startswith("enrich") else index.ingest(documents(12))
    calls = {"ingest": lambda each: each.ingest(documents(20)), "recalibrate": lambda each: each.recalibrate(bins=2)}
    with Gateway(url, delete) as gateway, pytest.raises(FdidxError, match="no such index"):
        calls.get(command, Index.enrich)(Index(index.name, gateway.url))
    assert not cluster.send("GET", f"/{index.name}*")


@pytest.mark.parametrize("exists", [False, True])
def test_ingest_stops_when_another_cluster_takes_the_address(index, url, cluster, exists):
    def records():
        yield from documents(12)
        about["cluster_uuid"] = "another"

    about, before = cluster.send("GET", "/"), exists and index.ingest(documents(1)).written
    with saying(url, about) as gateway, pytest.raises(FdidxError, match="Another cluster"):
        Index(index.name, gateway.url).ingest(records())
    assert len(stored(index) if exists else cluster.send("GET", f"/{index.name}*")) == before


@pytest.mark.parametrize("name", ["a*", "a,b", "_all", "a/_doc", "", ".."])
def test_a_pattern_is_not_an_index(name):
    with pytest.raises(FdidxError, match="cannot name an index"):
        Index(name)
