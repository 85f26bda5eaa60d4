"""Chunks that belong to documents."""

import numpy as np
import pytest

from fdidx import FdidxError
from fdidx.query.modes import MODES, PLAIN
from tests.corpus import (
    assert_ranks_as,
    cosines,
    documents,
    ids,
    last_writes,
    owners_index,
    put,
    rescaled,
    stored,
    vector,
    write_jsonl,
)

QUERY = vector(9999)
TRIAL = "In this double-blind trial, 240 patients were randomly assigned to velotrin or placebo. Pain fell by 31%."


def chunks():
    """One paper has the 120 chunks nearest to the query, and 36 others have five each."""
    records = documents(300)
    records.sort(key=lambda each: -np.dot(each["embedding"], QUERY) / np.linalg.norm(each["embedding"]))
    return [each | {"Paper": "long" if n < 120 else f"p{n % 36}", "title": "Study"} for n, each in enumerate(records)]


@pytest.fixture(scope="module", params=[1, 3], ids=["one shard", "three shards"])
def papers(request, new_index):
    index = new_index()
    assert index.ingest(chunks(), shards=request.param, parent_field="paper").ok
    return index


def by_parent(sources, query, profile, window):
    """Each parent and the score of its best chunk. The window ends where one parent too many would begin."""
    cosine, seen, best = cosines(sources, query, profile), set(), {}
    for name in sorted(cosine, key=cosine.get, reverse=True):
        seen.add(parent := sources[name]["Paper"])
        fd = rescaled(sources[name]["fd"], profile) if len(seen) <= window else 0
        best[parent] = max(best.get(parent, -1), (cosine[name] + fd) / 2)
    return sorted(best.items(), key=lambda pair: -pair[1])


@pytest.mark.parametrize("window", [3, 20])
def test_the_window_counts_documents(papers, window):
    sources, profile = stored(papers), papers.status().profile
    for query in (QUERY, vector(1234)):
        result = papers.search(vector=query, size=30, window=window, explain=True)
        assert_ranks_as(result, by_parent(sources, query, profile, window)[:30])
        assert [hit.fd_rescaled > 0 for hit in result] == [True] * window + [False] * (30 - window)
        assert all(sources[hit.chunk_id]["text"] == hit.text and hit.parent == hit.id for hit in result)


@pytest.mark.parametrize("mode", PLAIN)
def test_a_document_that_ingest_cuts_up_does_not_fill_the_window(index, mode):
    long = {"id": "long", "text": "Velotrin and velotrin cut pain, pain and pain by 30%. " * 90, "embedding": QUERY}
    index.ingest([long, *documents(40)], chunk_words=30)
    hits = index.search("velotrin pain", vector=QUERY, mode=mode, size=25).hits
    assert len(index.search(vector=QUERY, filter="id=long", chunks=True, size=50)) == 30
    assert [hit.fd_rescaled > 0 for hit in hits] == [True] * 20 + [False] * 5


@pytest.mark.parametrize("mode", MODES)
def test_pages_have_each_parent_once_and_scores_never_rise(papers, mode):
    pages = [papers.search("study", vector=QUERY, mode=mode, size=7, offset=n) for n in range(0, 42, 7)]
    hits = [hit for page in pages for hit in page]
    assert ids(hits) == ids(papers.search("study", vector=QUERY, mode=mode, size=42))
    assert sorted(ids(hits)) == sorted({each["Paper"] for each in chunks()})
    assert np.all(np.diff([hit.score for hit in hits]) <= 1e-6)


@pytest.mark.parametrize("mode", MODES)
def test_chunks_rank_as_they_do_with_no_parent_field(papers, index, mode):
    index.ingest(chunks(), shards=papers.cluster.send("GET", f"/{papers.name}/_count")["_shards"]["total"])
    found = papers.search("somnavex pain", vector=QUERY, mode=mode, chunks=True)
    plain = index.search("somnavex pain", vector=QUERY, mode=mode)
    assert_ranks_as(found, [(hit.id, hit.score) for hit in plain])
    assert [hit.parent for hit in found] == [hit.fields["Paper"] for hit in found]


def test_the_printed_request_ranks_the_chunks_of_the_same_window(papers):
    reply = papers.cluster.search(papers.name, papers.request(vector=QUERY, size=200))
    parents = dict.fromkeys(hit["_source"]["fd"]["document"] for hit in reply["hits"]["hits"])
    assert list(parents)[:20] == ids(papers.search(vector=QUERY, size=20))


@pytest.mark.parametrize("level", ["id", "Paper"])
def test_eval_and_tune_follow_the_level_of_the_judgments(papers, level, tmp_path):
    asked = chunks()[120:140]
    file = write_jsonl(
        tmp_path / "q", [{"id": each["id"], "text": "pain", "vector": each["embedding"]} for each in asked]
    )
    qrels = {each["id"]: {each[level]: 1} for each in asked}
    modes = papers.eval(file, qrels, modes=["cosine", "fd"], scale=0.5).modes
    assert modes["cosine"].measures["nDCG@10"].mean == 1 > modes["fd"].measures["nDCG@10"].mean
    tuning = papers.tune(file, qrels)
    assert tuning.cosine == 1
    assert tuning.current == pytest.approx(papers.eval(file, qrels, modes=["fd"]).modes["fd"].measures["nDCG@10"].mean)


def test_enrich_reads_the_owners_field_and_follows_its_changes(index, cli):
    sources = owners_index(index, 40)
    put(index, {name: source | {"meta": {"paper": int(name[1:]) % 4}} for name, source in sources.items()})
    index.enrich()
    assert len(index.search(vector=QUERY)) == 10
    assert cli("enrich", "--parent-field", "meta.paper", "--json", index=index)["written"] == 40
    put(index, {"d0": sources["d0"] | {"meta": {"paper": 7}}, "alone": sources["d1"]})
    assert index.enrich().written == 2
    assert sorted(ids(index.search(vector=QUERY))) == ["0", "1", "2", "3", "7", "alone"]
    assert len(cli("search", "--vector", QUERY.tolist(), "--chunks", "--json", index=index)["hits"]) == 10


@pytest.mark.parametrize("command", ["ingest", "enrich"])
def test_an_ingested_index_takes_the_field_later_and_remembers_it(index, command):
    records = chunks()[110:130]
    index.ingest(records)
    report = index.ingest(records, parent_field="paper") if command == "ingest" else index.enrich(parent_field="paper")
    assert report.rewritten + report.written == 20
    index.ingest(documents(1, start=500)[0] | {"PAPER": "long"})
    assert len(index.search(vector=QUERY, size=50)) == 11 and index.enrich().written == 0


@pytest.mark.parametrize(
    ("field", "record"),
    [
        ("doc_id", {"Doc ID": "a"}),
        ("PubMed ID", {"PubMed ID": "12345"}),
        ("metadata.source", {"metadata": {"source": "papers/a.pdf"}}),
        ("paper.id", {"paper": {"id": 7.0}}),
    ],
)
def test_a_parents_name_is_not_taken_for_the_chunks_own_id_or_tier(index, field, record):
    records = [record | {"text": each["text"], "embedding": each["embedding"]} for each in documents(3)]
    assert index.ingest(records, parent_field=field).written == 3
    (hit,) = index.search(vector=QUERY)
    assert hit.id in ("a", "12345", "papers/a.pdf", "7") and hit.source != "papers/a.pdf"
    assert index.enrich().written == 0


def test_a_field_that_no_document_has_is_refused(index):
    with pytest.raises(FdidxError, match="No record has a value in the field papr"):
        index.ingest(chunks(), parent_field="papr")
    index.ingest(chunks()[:20], parent_field="paper")
    before = last_writes(index)
    with pytest.raises(FdidxError, match="has a value in papr"):
        index.enrich(parent_field="papr")
    assert last_writes(index) == before and index.status().profile.parent_field == "paper"


@pytest.mark.parametrize("later", [False, True], ids=["by ingest", "by enrich"])
def test_a_chunk_takes_its_documents_inferred_tier(index, later):
    texts = {"trial": [TRIAL, *["Pain is common."] * 5], "essay": [TRIAL, *["Pain is common."] * 15]}
    records = [
        {"id": f"{paper}-{n}", "paper": paper, "text": text, "embedding": vector(n).tolist()}
        for paper, own in texts.items()
        for n, text in enumerate(own)
    ]
    index.ingest(records, parent_field=None if later else "paper")
    assert index.enrich(parent_field="paper").written == (22 if later else 0)
    tiers = {(source["paper"], source["fd"]["inferred_source"]) for source in stored(index).values()}
    assert tiers == {("trial", "CLINICAL_RCT"), ("essay", None)}
