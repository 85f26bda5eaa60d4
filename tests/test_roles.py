"""Users whom the security plugin limits."""

import uuid

import pytest

from fdidx import FdidxError, Index
from tests.corpus import ids, owners_index, vector
from tests.secured import SecuredServer, as_user

QUERY = vector(9999)
READ = ["read", "indices:admin/get"]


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
