"""TLS and credentials, checked by a gateway in front of the real cluster: the managed one has no security plugin."""

import base64
import logging
import re
import socket
import ssl

import pytest
import trustme
from opensearchpy import AsyncOpenSearch, OpenSearch, RequestsHttpConnection

from fdidx import FdidxError, Index
from tests.corpus import documents, ids, vector
from tests.standins.gateway import Gateway


def refuse_unless(expected):
    return lambda method, path, headers, body: (
        None if headers.get("authorization", "").startswith(expected) else (401, b"no")
    )


def test_tls_is_verified_and_takes_a_client_certificate(sample, url, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    files, client = (
        {name: str(tmp_path / name) for name in ("ca_certs", "client_cert", "client_key")},
        authority.issue_cert("me"),
    )
    for pem, path in zip(
        (authority.cert_pem, client.cert_chain_pems[0], client.private_key_pem), files.values(), strict=True
    ):
        pem.write_to_path(path)
    with Gateway(url, tls=context) as gateway:
        assert Index(sample.name, gateway.url, **files).search("sleep").hits
        with pytest.raises(FdidxError, match="`ca_certs`"):
            Index(sample.name, gateway.url, **files | {"ca_certs": None}).search("sleep")
        with pytest.raises(FdidxError):
            Index(sample.name, gateway.url, ca_certs=files["ca_certs"]).search("sleep")


def test_basic_auth_by_flag_environment_or_url(sample, url, cli):
    with Gateway(url, refuse_unless("Basic " + base64.b64encode(b"ann:p@ss").decode())) as gateway:
        search = ["search", "sleep", "--index", sample.name]
        assert cli(*search, "--user", "ann", "--json", env={"FDIDX_URL": gateway.url, "FDIDX_PASSWORD": "p@ss"})["hits"]
        assert cli(*search, "--json", "--url", gateway.url.replace("//", "//ann:p%40ss@"))["hits"]
        message = cli(*search, "--url", gateway.url.replace("//", "//ann:hunter2@"), status=1).stderr
    assert message == f"Error: {gateway.url} rejected the credentials. Check --user and FDIDX_PASSWORD.\n"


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


def test_insecure_false_beats_the_environment(sample, url, monkeypatch):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    monkeypatch.setenv("FDIDX_INSECURE", "1")
    with Gateway(url, tls=context) as gateway:
        assert Index(sample.name, gateway.url).search("sleep").hits
        with pytest.raises(FdidxError, match="TLS with"):
            Index(sample.name, gateway.url, insecure=False).search("sleep")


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
    address = url.replace("//", "//ann:hunter2@")
    shown = cli("--debug", "search", "somnavex", "--index", sample.name, "--url", address).stderr
    assert re.search(rf"POST /{sample.name}/_search.* in [\d.]+ ms", shown)
    with caplog.at_level(logging.DEBUG, "fdidx"):
        Index(sample.name, address).search("somnavex")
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


@pytest.mark.parametrize("name", ["a*", "a,b", "_all", "a/_doc", "", ".."])
def test_a_pattern_is_not_an_index(name):
    with pytest.raises(FdidxError, match="cannot name an index"):
        Index(name)
