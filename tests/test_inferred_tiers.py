"""A tier that is read from the text changes the ranking, is marked, and does nothing else."""

import json
import math

import pytest

from fdidx import score
from tests.corpus import assert_ranks_as, documents, ids, last_writes, owners_index, put, reference, stored, vector

QUERY = vector(9999)
TRIAL = "We randomly assigned 240 adults to velotrin or placebo."


def records(count=60):
    """Every other one reports a trial. The sixth of each six has no source."""
    return [d | {"text": f"{TRIAL} {d['text']}"} if n % 4 == 1 else d for n, d in enumerate(documents(count))]


def inferred(index):
    return {name for name, source in stored(index).items() if source["fd"]["inferred_source"]}


UNLABELLED_TRIALS = {d["id"] for d in records() if TRIAL in d["text"] and not d["source"]}


@pytest.mark.parametrize("shards", [1, 3])
def test_an_inferred_tier_ranks_as_a_given_one_and_filters_ignore_it(index, shards):
    index.ingest(records(), shards=shards)
    assert inferred(index) == UNLABELLED_TRIALS and len(UNLABELLED_TRIALS) == 5
    expected = reference(stored(index), QUERY, index.status().profile, window=60)
    result = index.search(vector=QUERY, size=60, window=60)
    assert_ranks_as(result, expected)
    light = index.search_many({"q": "velotrin"}, size=60, documents=False)["q"]
    for hit in [*result, *light]:
        assert hit.source_inferred == (hit.id in UNLABELLED_TRIALS)
        assert not hit.source_inferred or (hit.source, hit.authority) == ("CLINICAL_RCT", 1.25)
    assert UNLABELLED_TRIALS.isdisjoint(ids(index.search(vector=QUERY, size=60, filter="source=CLINICAL_RCT")))
    assert set(ids(index.search(vector=QUERY, size=60, filter="source!=CLINICAL_RCT"))) >= UNLABELLED_TRIALS


def test_it_is_marked_wherever_it_is_shown(index, cli, tmp_path):
    from fdidx.adapters.langchain import FdidxRetriever

    index.ingest({"id": "a", "text": TRIAL})
    (tmp_path / "queries").write_text("velotrin")
    for command in (
        ["search", "velotrin"],
        ["search", "velotrin", "--explain"],
        ["eval", "--queries", tmp_path / "queries"],
    ):
        assert "CLINICAL_RCT (inferred)" in cli(*command, index=index).stdout
    assert cli("search", "velotrin", "--json", index=index)["hits"][0]["source_inferred"] is True
    assert FdidxRetriever(index=index).invoke("velotrin")[0].metadata["fd_source_inferred"] is True
    assert index.eval({"q": "velotrin"}).modes["fd"].measures["evidence@5"].mean == 0
    for flags, shown in (([], ["CLINICAL_RCT", True]), (["--no-infer-source"], [None, False])):
        printed = json.loads(cli("score", "-", *flags, input=json.dumps({"text": TRIAL})).stdout)
        assert [printed["source"], printed["source_inferred"]] == shown
    (read_again,) = score({"text": TRIAL, "source": "CLINICAL_RCT", "source_inferred": True})
    assert read_again.source_inferred
    (labelled,) = score({"text": TRIAL, "source": "NEWS"})
    assert (labelled.source, labelled.source_inferred) == ("NEWS", False)


def test_it_can_be_turned_off_and_on_again(index):
    index.ingest(records(), infer_source=False)
    index.ingest(records(70))
    assert not inferred(index)
    assert index.ingest([], infer_source=True).rewritten == len(inferred(index)) == 6
    assert index.enrich(infer_source=False).written == 6 and not inferred(index)
    assert index.enrich().written == 0


def test_someone_elses_chunk_is_judged_with_its_title_until_it_is_labelled(index):
    owners_index(index, 20, mapping={"properties": {"title": {"type": "text"}}})
    chunk = {"title": "Velotrin for pain: a randomised trial", "body": "Pain fell by 31%."}
    put(index, {"chunk": chunk, "other": chunk | {"title": "Velotrin for pain"}})
    index.enrich(source_field="kind")
    assert inferred(index) == {"chunk"}
    index.cluster.send("POST", f"/{index.name}/_update/chunk", {"doc": {"kind": "NEWS"}})
    assert index.enrich().written == 1 and not inferred(index)


@pytest.mark.parametrize("at_once", [True, False])
def test_every_chunk_takes_its_documents_tier(index, at_once):
    filler = " ".join(d["text"] for d in documents(20))
    first, second = documents(2)
    papers = [first | {"text": f"{filler[:900]} {TRIAL} {filler}"}, second | {"text": f"{filler} {TRIAL}"}]
    index.ingest([paper | {"source": None} for paper in papers], chunk_words=40, infer_source=at_once)
    before = last_writes(index)
    index.enrich(infer_source=True)
    assert inferred(index) == {name for name in before if name.startswith("d0")} and len(before) > 50
    assert (last_writes(index) == before) == at_once


def test_a_label_that_became_a_tier_is_still_filtered_as_it_is_stored(index):
    index.ingest(documents(9))
    index.cluster.send("POST", f"/{index.name}/_update/d0?refresh", {"doc": {"fd": {"source": "Systematic review"}}})
    assert "d0" not in ids(index.search(vector=vector(0), filter="source!=Systematic review"))


def test_authority_weights_are_saved_for_the_index_or_given_for_one_search(index, cli):
    def weights(*flags):
        hits = cli("search", "--vector", QUERY.tolist(), "--size", 30, *flags, "--json", index=index)["hits"]
        found = {hit["source"]: hit["authority"] for hit in hits}
        return found["NEWS"], found["MY_OWN"]

    index.ingest(documents(30), authority={"news": 0.5})
    assert weights() == (0.5, 1) and weights("--authority", "MY_OWN=2") == (0.5, 2)
    assert cli("enrich", "--authority", "MY_OWN=3", "--json", index=index)["written"] == 0
    index.ingest([], authority={"NEWS": 2})
    assert weights() == (2, 3)
    by_template = {"id": f"fdidx-{index.name}-vector", "params": {"vector": QUERY}}
    hits = index.cluster.send("POST", f"/{index.name}/_search/template", by_template)["hits"]["hits"]
    assert [hit["_id"] for hit in hits] == ids(index.search(vector=QUERY))
    cli("search", "pain", "--authority", "NEWS=high", index=index, status=2)
    assert "CLINICAL_RCT" in cli("enrich", "--authority", "CLINCAL_RCT=2", index=index, status=1).stderr
    cli("enrich", "--authority", "NEWS=-1", index=index, status=1)


def test_workers_give_what_one_process_does(index, new_index, monkeypatch):
    other = new_index()
    for each in (index, other):
        put(each, {record["id"]: {"text": record["text"]} for record in records(240)})
    monkeypatch.setattr("fdidx.streams._SECONDS_TO_START_WORKERS", math.inf)
    index.enrich(store_claims=True)
    monkeypatch.setattr("fdidx.streams._SECONDS_TO_START_WORKERS", -1)
    other.enrich(store_claims=True)
    assert stored(other) == stored(index) and len(inferred(other)) == 60


def test_recalibrate_keeps_tiers_and_tags(index):
    index.ingest(records())
    before = stored(index)
    assert index.recalibrate(bins=4).written == 60
    assert inferred(index) == UNLABELLED_TRIALS
    assert all(source["fd"]["tags"] == before[name]["fd"]["tags"] for name, source in stored(index).items())
    assert index.status().outdated == 0
