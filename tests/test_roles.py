"""Users whom the security plugin limits."""

import uuid

import pytest

from fdidx import FdidxError, Index
from tests.corpus import ids, owners_index, stored, vector
from tests.secured import SecuredServer, as_user

QUERY = vector(9999)
READ = ["read", "indices:admin/get"]
WRITE = [*READ, "write", "indices:admin/refresh*", "indices:admin/mapping/put"]


@pytest.fixture(scope="module")
def secured():
    server = SecuredServer()
    yield server.start()
    server.stop()


@pytest.fixture
def index(secured):
    index = Index(f"test-{uuid.uuid4().hex[:8]}", secured)
    owners_index(index, 24)
    return index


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


def test_a_writer_needs_no_statistics_but_to_follow(index):
    writer = as_user(index, WRITE)
    assert [writer.enrich().written for _ in range(2)] == [24, 0]
    with pytest.raises(FdidxError, match="indices:monitor/stats"):
        writer.enrich(follow=True)
    assert writer.uninstall().written == 24
