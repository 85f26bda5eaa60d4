"""TLS, and users whom the security plugin limits."""

import re
import threading
import uuid
from pathlib import Path
from urllib.parse import quote

import pytest

from fdidx import FdidxError, Index
from tests.corpus import documents, ids, owners_index, stored, vector
from tests.secured import TlsServer, as_user

QUERY = vector(9999)
READ = ["read", "indices:admin/get"]
WRITE = [*READ, "write", "indices:admin/refresh*", "indices:admin/mapping/put"]


TABLE = (
    (Path(__file__).parents[1] / "docs/adoption.md").read_text().split("| To | Cluster | Index |")[1].split("\n\n")[0]
)
ROWS = [[re.findall("`(.*?)`", cell) for cell in line.split("|")[2:4]] for line in TABLE.strip().splitlines()[1:]]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = TlsServer(tmp_path_factory.mktemp("tls"))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def index(server):
    index = Index(f"test-{uuid.uuid4().hex[:8]}", server.url(), ca_certs=server.ca_certs)
    owners_index(index, 24)
    return index


def test_tls_is_verified_and_takes_a_client_certificate(server, index, monkeypatch):
    certificate = {"ca_certs": server.ca_certs, "client_cert": server.client_cert, "client_key": server.client_key}
    assert Index(index.name, index.cluster.url, **certificate).enrich().written == 24
    with pytest.raises(FdidxError, match="rejected the credentials"):
        Index(index.name, index.cluster.url, ca_certs=server.ca_certs).search(vector=QUERY)
    with pytest.raises(FdidxError, match=r"TLS with.*`ca_certs`"):
        Index(index.name, server.url()).search(vector=QUERY)
    monkeypatch.setenv("FDIDX_INSECURE", "1")
    assert Index(index.name, server.url()).search(vector=QUERY).hits
    with pytest.raises(FdidxError, match="TLS with"):
        Index(index.name, server.url(), insecure=False).search(vector=QUERY)


def test_a_password_by_flag_environment_or_url(server, index, cli):
    index.enrich()
    user, password = as_user(index, READ)._connection.basic_auth
    search, url = ["search", "pain", "--index", index.name, "--ca-certs", server.ca_certs], index.cluster.url
    assert cli(*search, "--user", user, "--json", env={"FDIDX_URL": url, "FDIDX_PASSWORD": password})["hits"]
    assert cli(*search, "--json", "--url", url.replace("//", f"//{user}:{quote(password)}@"))["hits"]
    message = cli(*search, "--url", url.replace("//", f"//{user}:hunter2@"), status=1).stderr
    assert message == f"Error: {url} rejected the credentials. Check --user and FDIDX_PASSWORD.\n"


def searches(index):
    queries = {"a": "pain", "b": "believe"}
    assert index.search(vector=QUERY, explain=True).hits and index.context("velotrin pain").text
    assert index.search_many(queries)["a"].hits and index.eval(queries, {"a": {"d1": 1}, "b": {"d2": 1}})


def inspects(index):
    assert index.status().coverage == 1 and index.audit()


def enriches(index):
    assert (index.uninstall().written, index.enrich().written, index.recalibrate(bins=2).written) == (24, 24, 24)


def ingests(index):
    own = Index(f"{index.name}-{uuid.uuid4().hex[:6]}")
    own._cluster, book = index.cluster, documents(1)[0] | {"text": " ".join(each["text"] for each in documents(9))}
    assert own.ingest([book, *documents(5, 1)], chunk_words=20).written == 6
    assert own.ingest(book | {"text": book["text"][:100]}).ok and own.search(vector=QUERY).hits


def follows(index):
    threading.Timer(0.3, (stop := threading.Event()).set).start()
    assert index.enrich(follow=True, stop=stop).ok


@pytest.mark.parametrize(("row", "job"), list(enumerate([searches, inspects, enriches, ingests, follows], 1)))
def test_each_row_of_the_permission_table_is_enough_and_has_nothing_to_spare(index, row, job):
    def user(without=None):
        on_cluster, on_index = (
            [name for each in ROWS[:row] for name in each[side] if name != without] for side in (0, 1)
        )
        return as_user(index, on_index, on_cluster)

    assert len(ROWS) == 5 and index.enrich().ok
    job(user())
    for permission in (name for names in ROWS[row - 1] for name in names):
        with pytest.raises(FdidxError, match=r"permission|may not update"):
            job(user(without=permission))
            pytest.fail(f"{permission} is not needed")
        index.enrich()


def test_a_template_needs_only_to_read(index):
    index.enrich()
    reader = as_user(index, ["read"], ["cluster_composite_ops_ro"])
    body = {"id": f"fdidx-{index.name}-text", "params": {"q": "pain"}}
    assert reader.cluster.send("POST", f"/{index.name}/_search/template", body)["hits"]["hits"]


@pytest.mark.parametrize("fields", [["~fd"], ["~fd.*"], ["body", "vec"], ["~fd.z"]])
def test_a_reader_who_cannot_see_the_figures_is_told_so(index, fields, caplog):
    index.enrich()
    reader = as_user(index, READ, fls=fields)
    for call in (reader.search, reader.context):
        caplog.clear()
        if fields == ["~fd"] and index.cluster.version < "3":
            assert call("velotrin pain") and "cannot see fd.z" in caplog.text
        else:
            with pytest.raises(FdidxError, match=r"cannot see fd\.z"):
                call("velotrin pain")
    assert len(reader.search("velotrin pain", mode="bm25")) == 10


def test_a_reader_gets_only_the_roles_documents_and_cannot_exclude_by_a_hidden_field(index):
    index.enrich()
    reader = as_user(index, READ, dls='{"term": {"kind": "NEWS"}}')
    for mode in ("fd", "bm25-fd", "hybrid-fd"):
        assert set(ids(reader.search("pain believe", vector=QUERY, mode=mode))) == {"d3", "d9", "d15", "d21"}
    with pytest.raises(FdidxError, match="no field 'kind'"):
        as_user(index, READ, fls=["~kind"]).search(vector=QUERY, filter="kind!=NEWS")


@pytest.mark.parametrize(
    ("actions", "limits"),
    [
        (WRITE, {"fls": ["~kind"]}),
        (WRITE, {"masked_fields": ["kind"]}),
        (WRITE, {"dls": '{"term": {"kind": "NEWS"}}'}),
        ([*READ, "indices:admin/refresh*"], {}),
    ],
    ids=["fields", "masking", "documents", "no writes"],
)
def test_a_writer_with_limits_gets_one_error_before_any_write(index, actions, limits):
    limited = as_user(index, actions, **limits)

    def refused(*calls):
        before = index.cluster.send("GET", f"/{index.name}"), stored(index)
        for call in calls:
            with pytest.raises(FdidxError, match=r"Nothing was written\. This user may not update"):
                call()
        assert (index.cluster.send("GET", f"/{index.name}"), stored(index)) == before

    refused(limited.enrich, lambda: limited.enrich(dry_run=True))
    index.enrich()
    refused(limited.uninstall, limited.recalibrate)


def test_a_rerun_needs_no_statistics(index):
    writer = as_user(index, WRITE)
    assert [writer.enrich().written for _ in range(2)] == [24, 0]
