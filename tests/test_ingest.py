import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fdidx import FdidxError, Index
from fdidx.cluster.client import Cluster
from fdidx.density.offline import OfflineScorer
from fdidx.embed import DEFAULT_MODEL, NamedModel
from fdidx.indexer.contrast import contrast_by_findings, contrast_by_spread
from fdidx.indexer.measure import cosine_deviation
from tests.corpus import (
    DRUGS,
    QUESTION,
    SAMPLE,
    assert_ranks_as,
    documents,
    ids,
    last_writes,
    put,
    reference,
    stored,
    url_of,
    vector,
    write_jsonl,
)


def test_z_is_precomputed_and_other_fields_are_kept(index):
    report = index.ingest(documents(90))
    assert (report.written, report.unchanged, report.failed, report.drift) == (90, 0, 0, None)
    sources = stored(index)
    assert sources["d3"]["year"] == 2003
    for name in ("short", "medium", "long"):
        raw, z = np.array([(s["fd"]["raw"], s["fd"]["z"]) for s in sources.values() if s["fd"]["bin"] == name]).T
        np.testing.assert_allclose(z, (raw - raw.mean()) / raw.std(), atol=1e-5)


def test_a_rerun_changes_and_recomputes_nothing(index, monkeypatch):
    index.ingest(SAMPLE)
    before = last_writes(index), index.status()
    monkeypatch.setattr("fdidx.embed._load", None)
    monkeypatch.setattr("fdidx.density.offline.score_text", None)
    report = index.ingest(SAMPLE)
    assert (report.written, report.unchanged) == (0, 60)
    assert (last_writes(index), index.status()) == before


def test_a_later_file_reuses_the_calibration_and_says_when_it_stops_fitting(index, cli, tmp_path):
    index.ingest(documents(10))
    frozen = index.status().profile.calibration
    result = cli("ingest", write_jsonl(tmp_path / "more.jsonl", documents(100, 10)), index=index)
    assert "fitted on 10 documents" in result.stderr and "fdidx recalibrate" in result.stderr
    assert {source["fd"]["calibration"] for source in stored(index).values()} == {frozen.id}
    assert index.recalibrate().written == 110
    assert index.status().drift is None and index.status().z_deviation == pytest.approx(1, abs=1e-4)


def test_bad_records_are_named_and_the_rest_written(index, cli):
    good = documents(3)
    lines = [json.dumps(good[0]), "{broken", json.dumps(good[1] | {"embedding": [1, 2]}), json.dumps(good[2])]
    result = cli("ingest", "-", index=index, input="\n".join(lines), status=1)
    assert "stdin:2: not valid JSON" in result.stderr and "stdin:3: d1 was not written" in result.stderr
    assert result.stdout == "2 written, 0 unchanged, 2 failed\n"
    assert set(stored(index)) == {"d0", "d2"}


def test_an_item_that_the_server_rejects_is_counted(index):
    index.ingest(documents(5))
    index.cluster.send("PUT", f"/{index.name}/_mapping", {"properties": {"dose": {"type": "integer"}}})
    report = index.ingest([documents(1, 5)[0] | {"dose": "high"}, documents(1, 6)[0]])
    assert (report.written, report.failed) == (1, 1) and "d5 was not written" in report.problems[0].message


def test_odd_metadata_breaks_nothing(index):
    odd = [
        {"dose": 5, "year": "in press", "_routing": "x", "a.b": 1, "": 2, "fd": "theirs", "version": 3},
        {"dose": {"mg": [1, "x"]}, "title.x": 1, "huge": 10**30, "extra": 4, "nan": [float("nan")]},
        {f"key{n}": n for n in range(3000)} | {"long": "x" * 40_000, "dose": "five", "journal": "j" * 40_000},
    ]
    assert index.ingest([d | o for d, o in zip(documents(3), odd, strict=True)]).written == 3
    first = stored(index)["d0"]
    assert (first["dose"], first["version"]) == (5, 3)
    assert first["extra"] == {"_routing": "x", "a.b": 1, "": 2, "fd": "theirs", "extra": {"year": "in press"}}
    assert ids(index.search(vector=vector(0), filter="key2999=2999")) == ["d2"]


def test_long_documents_are_chunked_and_named_once(index):
    filler = " ".join(d["text"] for d in documents(40))
    book = {"id": "book", "text": f"{filler} The harbour lighthouse was painted green by 12 sailors."}
    assert index.ingest([book, {"id": "note", "text": "Velotrin was tested."}]).written == 2
    assert len({source["fd"]["raw"] for source in stored(index).values()}) > 10
    assert index.ingest([book]).unchanged == 1
    for mode in ("fd", "bm25", "hybrid-fd"):
        assert sorted(ids(index.search("velotrin", mode=mode))) == ["book", "note"]
    assert sorted(ids(index.search_many({"q": "velotrin"}, documents=False)["q"])) == ["book", "note"]
    assert "lighthouse" in index.search("who painted the lighthouse?").hits[0].text
    index.ingest([book | {"text": filler[:300]}])
    assert set(stored(index)) == {"book", "note"}


def test_two_first_ingests_agree_on_one_calibration(index, url):
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda start: Index(index.name, url).ingest(documents(40, start)), (0, 40)))
    assert [report.written for report in reports] == [40, 40]
    assert {source["fd"]["calibration"] for source in stored(index).values()} == {index.status().profile.calibration.id}


def test_what_an_index_was_made_with_is_fixed(sample, index):
    for options in ({"model": "other"}, {"shards": 2}, {"bins": 5}):
        with pytest.raises(FdidxError, match="was made with"):
            sample.ingest(SAMPLE, **options)
    with pytest.raises(FdidxError, match="their own vectors"):
        sample.ingest(documents(1))
    index.cluster.send("PUT", f"/{index.name}")
    with pytest.raises(FdidxError, match=r"`enrich\(\)`"):
        index.ingest(SAMPLE)


def test_a_dry_run_creates_nothing(index):
    assert index.ingest(SAMPLE, dry_run=True, scorer=OfflineScorer()).written == 60
    with pytest.raises(FdidxError, match="no such index"):
        index.status()


def test_without_the_plugin_cosine_is_exact(index, monkeypatch, caplog):
    monkeypatch.setattr(Cluster, "has_knn", lambda _: False)
    index.ingest(documents(60))
    assert "exact cosine" in caplog.text
    sources = {d["id"]: stored(index)[d["id"]] | {"embedding": d["embedding"]} for d in documents(60)}
    assert_ranks_as(index.search(vector=vector(999)), reference(sources, vector(999), index.status().profile)[:10])


def test_a_vector_does_not_depend_on_its_batch():
    model = NamedModel(DEFAULT_MODEL)
    np.testing.assert_array_equal(model.embed([QUESTION])[0], model.embed(["word " * 900, QUESTION])[1])


@pytest.mark.models
def test_another_model_is_recorded_and_gets_its_prefixes(index):
    from sentence_transformers import SentenceTransformer

    index.ingest([{"id": "a", "text": "Velotrin was tested."}], model="intfloat/e5-small-v2")
    query, passage = SentenceTransformer("intfloat/e5-small-v2").encode(
        [f"query: {QUESTION}", "passage: Velotrin was tested."], normalize_embeddings=True
    )
    assert Index(index.name, url_of(index)).search(QUESTION).hits[0].cosine == pytest.approx(query @ passage, abs=1e-4)


def test_scale_follows_the_embedder_and_ignores_near_duplicates():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 64))
    scale = cosine_deviation(vectors)
    copies = np.repeat(vectors[:30], 10, axis=0) + rng.normal(0, 0.05, (300, 64))
    assert cosine_deviation(copies) == pytest.approx(scale, rel=0.1)
    assert cosine_deviation(vectors + 2) < scale / 2


def test_fd_pulls_less_where_density_hardly_varies():
    raws = np.linspace(0, 0.1, 100)
    assert (contrast_by_spread(raws), contrast_by_spread(raws / 10)) == (1, 0.25)


def test_a_document_added_by_someone_else_ranks_as_neutral(index):
    index.ingest(documents(9))
    put(index, {"theirs": {"text": "Roses need water.", "embedding": vector(99).tolist()}})
    for mode in ("fd", "hybrid-fd"):
        hit = index.search("roses", vector=vector(99), mode=mode, weight=0.1).hits[0]
        assert (hit.id, hit.z, hit.text) == ("theirs", None, "Roses need water.")


@pytest.mark.parametrize("bad", [None, [1.0, 2.0]])
def test_a_revision_that_has_no_usable_vector_leaves_every_chunk(index, bad):
    book = documents(1)[0] | {"text": " ".join(d["text"] for d in documents(9))}
    index.ingest(book, chunk_words=20)
    before = stored(index)
    assert index.ingest(book | {"text": book["text"][:200], "embedding": bad}).failed == 1
    assert len(before) > 9 and stored(index) == before


def test_fd_pulls_where_a_search_finds_some_findings_among_many_texts_with_none():
    none, finding = 0.005, 0.06
    mixed = [[none] * 17 + [finding] * 3] * 50
    assert contrast_by_findings([none] * 85 + [finding] * 15, mixed) == 1.6
    assert contrast_by_findings([none] * 10 + [finding] * 90, [[finding] * 20] * 50) == 0.15
    assert contrast_by_findings([none] * 85 + [finding] * 15, [[none] * 20] * 40 + mixed[:10]) == 0.15


def test_an_index_measures_its_own_contrast(new_index):
    def contrast(text_of):
        (index := new_index()).ingest([d | {"text": text_of(n)} for n, d in enumerate(documents(24))])
        return index.status().profile.contrast

    def finding(n):
        return f"Pain was significantly lower with {DRUGS[n % 5]} than with placebo in {n} patients (P = 0.01)."

    def aim(n):
        return f"The aim of study {n} was to see whether {DRUGS[n % 5]} eases pain."

    assert contrast(finding) == contrast(aim) == 0.15
    assert contrast(lambda n: finding(n) if n % 3 == 0 else aim(n)) == 1.6
