"""TLS and credentials, checked by a gateway in front of the real cluster: the managed one has no security plugin."""

import base64
import socket
import ssl

import pytest
import trustme

from fdidx import FdidxError, Index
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
        with pytest.raises(FdidxError, match="--ca-certs"):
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


def test_an_unreachable_host_is_one_line(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}"
        message = cli("status", "--index", "x", "--url", address, status=1).stderr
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
