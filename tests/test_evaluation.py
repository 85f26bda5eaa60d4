import json
import math
import random

import ir_measures
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fdidx import FdidxError, Index
from fdidx.evaluation import statistics
from tests.corpus import QUESTION, documents, ids, last_writes, stored, url_of, vector, write_jsonl


@pytest.fixture
def files(tmp_path):
    queries = [
        {"id": "q1", "text": QUESTION},
        {"id": "q2", "text": "<script>somnavex</script> sleep"},
        {"id": "q3", "text": "unjudged"},
    ]
    (tmp_path / "qrels").write_text("q1 0 fiction-velotrin-1 1\nq2 0 fiction-somnavex-1 2\nq2 0 fiction-somnavex-3 1\n")
    return write_jsonl(tmp_path / "queries", queries), tmp_path / "qrels"


def test_measures_with_known_answers():
    values = statistics.per_query(
        {"a": ["x", "hit"], "b": []}, {"a": {"hit": 1, "lost": 1}, "b": {"hit": 1}, "c": {"z": 1}}
    )
    assert values["RR@10"] == {"a": 0.5, "b": 0} and values["R@10"] == {"a": 0.5, "b": 0}
    assert values["nDCG@10"]["a"] == pytest.approx((1 / math.log2(3)) / (1 + 1 / math.log2(3)))


def test_wilcoxon_with_a_known_answer():
    found = statistics.difference([1, 2, 3, 4, 5, 6], [0] * 6)
    assert (found.p_value, found.wins, found.losses, found.mean) == (pytest.approx(2 / 64), 6, 0, 3.5)
    assert statistics.difference([1, 2], [1, 2]).p_value == 1


@given(st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=1, max_size=30))
def test_an_interval_holds_its_mean(values):
    found = statistics.estimate(values)
    assert min(values) <= found.low <= found.mean <= found.high <= max(values)


def test_eval_agrees_with_its_own_run_files(sample, cli, files, tmp_path):
    found = cli(
        "eval",
        "--queries",
        files[0],
        "--qrels",
        files[1],
        "--runs",
        tmp_path,
        "--report",
        tmp_path / "r.html",
        "--json",
        index=sample,
    )
    assert list(found["queries"]) == ["q1", "q2"] and found["modes"]["fd"]["baseline"] == "cosine"
    for mode, result in found["modes"].items():
        run, qrels = (
            ir_measures.read_trec_run(str(tmp_path / f"{mode}.run")),
            ir_measures.read_trec_qrels(str(files[1])),
        )
        (expected,) = ir_measures.calc_aggregate([ir_measures.nDCG @ 10], qrels, run).values()
        assert result["measures"]["nDCG@10"]["mean"] == pytest.approx(expected)
    page = (tmp_path / "r.html").read_text()
    assert "Biggest wins" in page and "&lt;script&gt;" in page and "<script" not in page and "http" not in page


def test_saturation_and_blindness_need_no_judgments(sample, cli, files):
    modes = sample.eval({"q": "'Velotrin saved me from a heart attack'", "r": QUESTION}, modes=["bm25", "fd"]).modes
    for mode, result in modes.items():
        tops = [
            sample.search(text, mode=mode, size=5).hits
            for text in ("'Velotrin saved me from a heart attack'", QUESTION)
        ]
        assert result.saturation.get("NEWS", 0) == np.mean([hit.source == "NEWS" for top in tops for hit in top])
        assert result.expert_blindness == np.mean(
            [not any(hit.authority > 1 and hit.z >= 0.5 for hit in top) for top in tops]
        )
    blind = sample.eval(
        {"q": "I am sure that my neighbour and my dog might hope and wonder"}, modes=["cosine"], window=60
    )
    assert blind.modes["cosine"].expert_blindness == 1
    assert "Expert Blindness" in cli("eval", "--queries", files[0], "--per-query", index=sample).stdout


def test_judgments_for_other_queries_are_an_error(sample):
    with pytest.raises(FdidxError, match="ids look like"):
        sample.eval({"q": QUESTION}, {"other": {"d": 1}})


def judged_by(index, tmp_path, choose):
    queries = [{"id": f"q{n}", "text": "x", "vector": vector(5000 + n).tolist()} for n in range(60)]
    windows = {q["id"]: index.search(vector=q["vector"], mode="cosine", size=20).hits for q in queries}
    return write_jsonl(tmp_path / "queries", queries), {
        q: {hit.id: 1 for hit in choose(hits)} for q, hits in windows.items()
    }


def test_tune_learns_a_source_and_rewrites_no_document(index, tmp_path):
    index.ingest(documents(300))
    queries, qrels = judged_by(index, tmp_path, lambda hits: [hit for hit in hits if hit.source == "MY_OWN"])
    before, current = last_writes(index), index.eval(queries, qrels, modes=["fd"]).modes["fd"].measures["nDCG@10"].mean
    found = index.tune(queries, qrels, apply=True)
    assert found.helps and found.current == pytest.approx(current) and found.tuned > current + 0.2
    assert max(found.authority, key=found.authority.get) == "MY_OWN" and last_writes(index) == before
    by_template = {"id": f"fdidx-{index.name}-vector", "params": {"vector": vector(1)}}
    hits = index.cluster.send("POST", f"/{index.name}/_search/template", by_template)["hits"]["hits"]
    assert [hit["_id"] for hit in hits] == ids(index.search(vector=vector(1)))
    index.recalibrate()
    assert index.status().profile.scale == found.scale


def test_tune_says_when_fd_does_not_help(index, cli, tmp_path):
    index.ingest(documents(300))
    queries, qrels = judged_by(index, tmp_path, lambda hits: hits[:1])
    (tmp_path / "qrels").write_text("".join(f"{q} 0 {d} 1\n" for q in qrels for d in qrels[q]))
    assert "does not help" in cli("tune", "--queries", queries, "--qrels", tmp_path / "qrels", index=index).stdout
    assert index.tune(queries, qrels).scale == 0 < index.status().profile.scale


def test_tune_describes_what_it_saves_when_it_drops_its_fit(index, tmp_path):
    index.ingest(documents(300))
    queries, qrels = judged_by(index, tmp_path, lambda hits: random.Random(hits[0].id).sample(list(hits), 3))
    before = index.status().profile
    found = index.tune(queries, qrels, apply=True)
    assert found.scale in (0, before.scale) and found.authority == before.authority
    saved = index.eval(queries, qrels, modes=["fd"]).modes["fd"].measures["nDCG@10"].mean
    assert found.tuned == found.modes["fd"] == pytest.approx(saved)


def test_eval_refuses_searchs_mode_and_size(sample):
    for keywords in ({"mode": "bm25"}, {"size": 5}):
        with pytest.raises(TypeError, match="unexpected keyword"):
            sample.eval({"q": "pain"}, **keywords)


def test_tune_compares_the_modes_and_can_save_the_best(index, cli, tmp_path):
    index.ingest(documents(120))
    queries = [{"id": f"q{n}", "text": f"Study {n}", "vector": vector(5000 + n).tolist()} for n in range(30)]
    file, qrels = write_jsonl(tmp_path / "queries", queries), {f"q{n}": {f"d{n}": 1} for n in range(30)}
    compared = index.eval(file, qrels, modes=["cosine", "bm25", "bm25-fd", "hybrid", "hybrid-fd"]).modes
    found = index.tune(file, qrels, apply=True)
    for mode, result in compared.items():
        assert found.modes[mode] == pytest.approx(result.measures["nDCG@10"].mean)
    assert found.best_mode == "bm25" and found.modes["bm25"] > 0.9 > found.modes["fd"]
    assert index.search("Study 3", vector=vector(1)).mode == "fd"

    (tmp_path / "qrels").write_text("".join(f"q{n} 0 d{n} 1\n" for n in range(30)))
    tune = ["tune", "--queries", file, "--qrels", tmp_path / "qrels", "--save-mode"]
    assert "--save-mode needs --apply" in cli(*tune, index=index, status=1).stderr
    assert "The best mode is bm25. It is now the default." in cli(*tune, "--apply", index=index).stdout
    saved = Index(index.name, url_of(index))
    assert saved.search("Study 3", vector=vector(1)).mode == "bm25"
    assert saved.search(vector=vector(1)).mode == saved.search("Study 3", vector=vector(1), mode="fd").mode == "fd"


def test_audit(sample, cli, tmp_path):
    found, fds = (
        cli("audit", "--plot", tmp_path / "p.png", "--json", index=sample),
        [s["fd"] for s in stored(sample).values()],
    )
    claims = [float(claim[2]) for fd in fds for claim in fd["claims"]]
    assert found["prob_fact_deviation"] == pytest.approx(np.std(claims)) and found["prob_fact_varies"]
    assert found["length_with_z"]["value"] == pytest.approx(
        np.corrcoef([(fd["token_count"], fd["z"]) for fd in fds], rowvar=False)[0, 1], abs=1e-5
    )
    assert found["by_source"]["CLINICAL_RCT"]["z"] > 0 > found["by_source"]["NEWS"]["z"]
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG") and "Pearson r" in cli("audit", index=sample).stdout


def test_align_needs_both_cosine_and_keywords(sample, cli, tmp_path):
    (tmp_path / "queries").write_text(f"{QUESTION}\nvelotrin\nHow are bridges built?\n")
    result = cli("align", "--queries", tmp_path / "queries", "--out", tmp_path, index=sample)
    assert "under 40%" in result.stderr
    assert json.loads((tmp_path / "covered.jsonl").read_text()) == {"id": "1", "text": QUESTION}
    everything = sample.align({"q": QUESTION}, min_cosine=-1, min_keywords=0)
    assert len(everything.matches) == 60
