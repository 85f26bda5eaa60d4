"""The owner says once how their documents are versioned, and nothing is written on a guess."""

import pytest

from fdidx import FdidxError, Index
from tests.corpus import documents, last_writes, owners_index, put, stored, versions


@pytest.fixture(autouse=True)
def no_usual_answer(monkeypatch):
    monkeypatch.delenv("FDIDX_VERSIONS")


def state(index):
    return last_writes(index), index.cluster.send("GET", f"/{index.name}/_mapping")


@pytest.mark.parametrize(("flags", "count"), [([], 12), (["--dry-run"], 12), (["--follow"], 12), (["--follow"], 0)])
def test_a_first_run_asks_and_changes_nothing(index, cli, flags, count):
    owners_index(index, count)
    before = state(index)
    said = cli("enrich", *flags, index=index, status=1).stderr
    assert "add --versions internal" in said and "add --versions external" in said
    assert state(index) == before


def test_the_index_remembers_until_it_is_told_otherwise(index, monkeypatch):
    written = owners_index(index, 12)
    index.enrich(versions="external")
    monkeypatch.setenv("FDIDX_VERSIONS", "internal")
    put(index, {"new": written["d0"]})
    assert index.enrich().written == 1 and set(versions(index).values()) == {1}
    index.enrich(versions="internal")
    assert index.uninstall().written == 13 and set(versions(index).values()) == {2}


def test_the_environment_answers_for_a_new_index(index, monkeypatch):
    owners_index(index, 12)
    with pytest.raises(FdidxError, match="`versions` must be internal or external, not ''"):
        index.enrich(versions="")
    monkeypatch.setenv("FDIDX_VERSIONS", "extrenal")
    with pytest.raises(FdidxError, match="FDIDX_VERSIONS must be internal or external"):
        index.enrich()
    monkeypatch.setenv("FDIDX_VERSIONS", "external")
    assert index.enrich().written == 12 and set(versions(index).values()) == {1}


def test_a_plainly_wrong_answer_is_refused_before_any_write(index, cli):
    written = owners_index(index, 12)
    put(index, {"late": written["d0"]}, version=500, version_type="external")
    before = state(index)
    said = cli("enrich", "--versions", "internal", index=index, status=1).stderr
    assert f"late in {index.name} has the external version 500" in said and "--versions external" in said
    assert state(index) == before


@pytest.mark.parametrize("run", [lambda index: index.recalibrate(bins=2), Index.uninstall])
def test_a_plainly_external_version_that_comes_later_is_not_raised(index, run):
    owners_index(index, 12)
    index.enrich(versions="internal")
    put(index, {"d0": stored(index)["d0"]}, version=500, version_type="external")
    with pytest.raises(FdidxError, match="the external version 500"):
        run(index)
    index.enrich(versions="external")
    assert run(index).ok and versions(index)["d0"] == 500


def test_a_copy_with_no_settings_is_asked_about_before_it_is_cleared(index, new_index):
    owners_index(index, 12)
    index.enrich(versions="internal")
    copy = new_index()
    put(copy, stored(index))
    with pytest.raises(FdidxError, match="Say once how"):
        copy.uninstall()
    assert copy.uninstall(versions="external").written == 12 and set(versions(copy).values()) == {1}


def test_an_ingested_index_is_not_asked_about(index):
    index.ingest(documents(12))
    assert index.enrich().ok
    with pytest.raises(FdidxError, match="leave `versions` out"):
        index.enrich(versions="external")
