"""Contexts from an index, through Python and the commands."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from fdidx import FdidxError
from fdidx.evaluation.evidence import holds
from tests.corpus import QUESTION, SAMPLE, documents, owners_index, put, vector, write_jsonl

RECORDS = {record["id"]: record for record in map(json.loads, Path(SAMPLE).read_text().splitlines())}
REVIEW = "Velotrin reduced heart attacks compared with placebo (RR 0.78, 95% CI 0.71 to 0.86)."


def cited(context):
    return [source.id for source in context.sources]


def test_a_context_has_the_benefit_and_the_null_result_and_no_news(sample):
    found = sample.context(QUESTION, 200)
    assert REVIEW in found.text and "did not differ between the groups" in found.text
    assert len(found.text.split()) <= 200 and "NEWS" not in {source.tier for source in found.sources}
    for source in found.sources:
        assert source.title == RECORDS[source.id]["title"]
        assert all(RECORDS[source.id]["text"][each.start : each.end] == each.text for each in source.sentences)


def test_a_subject_that_the_index_lacks_gets_nothing(sample):
    for question in ("Does metformin slow the growth of ovarian cysts?", "How do I patch a bicycle tyre?"):
        assert not sample.context(question).found


def test_every_way_in_gives_the_same_context(sample, cli, tmp_path):
    found = sample.context(QUESTION, words=150)
    assert asyncio.run(sample.acontext(QUESTION, words=150)) == sample.context_many({"q": QUESTION}, 150)["q"] == found
    assert cli("context", QUESTION, "--words", 150, index=sample).stdout == found.text + "\n"
    shown = cli("context", QUESTION, "--words", 150, "--json", index=sample)
    assert [source["id"] for source in shown["sources"]] == cited(found)
    file = write_jsonl(tmp_path / "questions", [{"id": "q", "text": QUESTION}])
    shown = cli("context", "--queries", file, "--words", 150, "--json", index=sample)
    assert (shown["id"], shown["text"]) == ("q", found.text)
    hits = sample.search(QUESTION, mode="hybrid-fd", size=30).hits
    assert sample.context(QUESTION, 150, texts=hits) == found
    file = write_jsonl(tmp_path / "texts", [RECORDS[hit.id] for hit in hits])
    assert cli("context", QUESTION, "--texts", file, "--words", 150).stdout == found.text + "\n"


def test_filters_and_the_users_own_request_decide_what_is_quoted(sample, cli):
    assert {each.tier for each in sample.context(QUESTION, filter="source=CLINICAL_RCT").sources} == {"CLINICAL_RCT"}
    request = {"size": 1, "_source": False, "query": {"ids": {"values": ["fiction-velotrin-1"]}}}
    assert cited(sample.context(QUESTION, request=request)) == ["fiction-velotrin-1"]
    assert REVIEW in cli("context", QUESTION, "--request", json.dumps(request), index=sample).stdout


@pytest.mark.parametrize(
    "keywords",
    [
        {"request": {"query": {"match_all": {}}}, "filter": "source=NEWS"},
        {"request": {"query": {"match_all": {}}}, "texts": []},
        {"texts": [REVIEW], "vector": [1.0]},
        {"texts": [REVIEW], "mode": "bm25"},
        {"request": {"size": 3}},
        {"mode": "hybrid", "weight": 0.8},
        {"size": 5000},
    ],
)
def test_an_option_that_cannot_apply_is_refused(sample, keywords):
    with pytest.raises(FdidxError):
        sample.context(QUESTION, **keywords)


def test_a_flag_that_cannot_apply_is_refused(sample, cli):
    assert "--filter does not apply" in cli("context", "x", "--texts", SAMPLE, "--filter", "a=b", status=2).stderr
    assert "Give --index" in cli("context", "x", status=2).stderr
    assert "go with --texts" in cli("context", "x", "--text-field", "body", index=sample, status=2).stderr
    cli("context", "x", "--queries", SAMPLE, index=sample, status=2)


def test_a_file_of_texts_is_read_with_its_own_columns(cli, tmp_path):
    (tmp_path / "texts.csv").write_text(f'Paper;Words\nVelotrin review;"{REVIEW}"\n')
    shown = cli(
        "context", QUESTION, "--texts", tmp_path / "texts.csv", "--text-field", "words", "--parent-field", "paper"
    )
    assert shown.stdout == f"[1] Velotrin review\n{REVIEW}\n"


def test_an_owners_index_is_quoted_by_words_or_by_their_vector(index):
    owners_index(index, 30)
    paper = {"metadata": {"source": "papers/a.pdf", "year": 2020}, "vec": vector(1).tolist()}
    gone = "Zorbatil cured gout in 100% of 900 adults (P < 0.001)."
    put(
        index,
        {
            "x": paper | {"body": "Zorbatil did not prevent gout flares (RR 0.97, 95% CI 0.80 to 1.18)."},
            "y": paper | {"body": "Zorbatil reduced the pain of gout by 20% (P = 0.01)."},
            "z": {"body": gone, "withdrawn": False, "vec": vector(1).tolist()},
        },
    )
    index.enrich(retracted_field="withdrawn")
    assert gone in index.context("zorbatil for gout").text
    index.cluster.send("POST", f"/{index.name}/_update/z", {"doc": {"withdrawn": True}}, refresh="true")
    for own in (None, vector(1)):
        (source,) = index.context("zorbatil for gout", vector=own).sources
        assert source.text.startswith("[1] papers/a.pdf (2020)\n") and len(source.sentences) == 2


def test_a_long_paper_leaves_room_for_others_and_gives_more_than_its_best_chunk(index):
    def chunk(n, paper, text):
        return documents(1, n)[0] | {"paper": paper, "title": paper, "text": text, "source": None}

    records = [chunk(n, "long", f"Zorbatil reduced gout by {n}% (P = 0.01).") for n in range(10, 70)]
    null = "In a second and much smaller clinic, zorbatil did not reduce gout at all (P = 0.60)."
    index.ingest([*records, chunk(70, "short", null)], parent_field="paper")
    long, short = sorted(index.context("zorbatil for gout").sources, key=lambda source: source.id)
    assert len({sentence.chunk_id for sentence in long.sentences}) > 3 and short.sentences[0].text == null


def test_search_shows_each_hits_best_sentence(sample, cli):
    assert REVIEW in " ".join(cli("search", QUESTION, index=sample).stdout.split())


@pytest.mark.parametrize(
    ("text", "held"),
    [
        ("So: PAIN fell by 31% in the first group of adults.", True),
        ("Pain fell by 31% in the first group of", True),
        ("Pain fell by 31% in the first group", False),
        ("adults of group first the in 31% by fell pain", False),
        ("It was not significant.", True),
        ("", False),
    ],
)
def test_evidence_is_held_at_four_fifths_of_its_trigrams(text, held):
    assert holds(text, ["Pain fell by 31% in the first group of adults", "not significant", "..."]) == held


def test_eval_measures_the_evidence_held_and_reports_the_documents(sample, cli, tmp_path):
    queries = [
        {"id": "held", "text": QUESTION, "evidence": [REVIEW]},
        {"id": "absent", "text": QUESTION, "evidence": "No document has these words."},
        {"id": "without", "text": "sleep"},
    ]
    file, report = write_jsonl(tmp_path / "queries", queries), tmp_path / "report.html"
    (tmp_path / "qrels").write_text("held\tfiction-velotrin-4\t1\n")
    arguments = ["eval", "--queries", file, "--qrels", tmp_path / "qrels", "--report", report]
    curves = cli(*arguments, "--json", index=sample)["evidence"]
    assert (curves["queries"], curves["words"]) == (2, [100, 200, 400, 800, 1600])
    assert curves["held"]["context"] == [holds(sample.context(QUESTION, n).text, [REVIEW]) / 2 for n in curves["words"]]
    assert curves["held"]["context"][0] == 0.5 and curves["held"]["cosine chunks"][::4] == [0, 0.5]
    assert re.search(r"Evidence held, on 2 queries.*context +50%", cli(*arguments, index=sample).stdout, re.DOTALL)
    page = report.read_text()
    assert "Evidence held against words" in page and f"✓ {RECORDS['fiction-velotrin-4']['title']}" in page


def test_a_trial_that_disagrees_is_quoted_if_there_is_room(sample):
    assert "did not differ between the groups (HR 0.93" in sample.context("Does velotrin prevent heart attacks?").text


@pytest.mark.parametrize("question", ["What helps knee pain?", "How can I prevent migraines?"])
def test_a_question_about_remedies_gets_the_review_first(sample, question):
    assert sample.context(question).sources[0].tier == "COCHRANE_SR"


def test_a_retraction_that_is_not_enriched_yet_takes_its_papers_other_chunks_along(index):
    chunk = {"text": "Velotrin reduced stroke from 8% to 5% (RR 0.62, 95% CI 0.48 to 0.80).", "paper": "a"}
    put(index, {"first": chunk, "second": chunk | {"text": "Velotrin halved fatal stroke (P = 0.01)."}})
    index.enrich(text_field="text", parent_field="paper")
    assert index.context("Does velotrin reduce stroke?").sources
    put(index, {"first": chunk | {"retracted": True}})
    assert not index.context("Does velotrin reduce stroke?").sources
