import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fdidx import FdidxError
from fdidx.query.blend import BM25_GAIN
from fdidx.query.modes import MODES, PLAIN
from tests.corpus import (
    QUESTION,
    assert_ranks_as,
    cosines,
    documents,
    ids,
    owners_index,
    put,
    reference,
    rescaled,
    stored,
    vector,
)

QUERY = vector(9999)


@pytest.fixture(scope="module", params=[1, 3], ids=["one shard", "three shards"])
def filled(request, new_index):
    index, records = new_index(), documents(300)
    best = max(records, key=lambda d: np.dot(d["embedding"], QUERY) / np.linalg.norm(d["embedding"]))
    best["retracted"] = True
    for record in records[::7]:
        record["text"] = "Die Behandlung mit velotrin wurde von der Klinik beendet."
    index.ingest(records, shards=request.param)
    return index


@pytest.mark.parametrize("options", [{}, {"weight": 0.8, "window": 35}, {"authority": False}, {"weight": 0.0}])
def test_scores_equal_the_numpy_reference(filled, options):
    sources, profile = stored(filled), filled.status().profile
    for query in (QUERY, vector(1234), vector(5678)):
        assert_ranks_as(
            filled.search(vector=query, size=45, **options), reference(sources, query, profile, **options)[:45]
        )


def test_each_hit_shows_its_arithmetic(filled):
    sources, profile = stored(filled), filled.status().profile
    plain = ids(filled.search(vector=QUERY, mode="cosine", size=20))
    hits = filled.search(vector=QUERY, size=20, explain=True).hits
    assert {hit.status for hit in hits} == {"scored", "retracted", "unreadable"}
    cosine = cosines(sources, QUERY, profile)
    for hit in hits:
        assert hit.cosine == hit.base_score == pytest.approx(cosine[hit.id], abs=1e-5)
        assert hit.fd_rescaled == pytest.approx(rescaled(sources[hit.id]["fd"], profile), abs=1e-6)
        assert hit.score == pytest.approx(0.5 * cosine[hit.id] + 0.5 * hit.fd_rescaled, abs=1e-5)
        assert plain[hit.base_rank - 1] == hit.id
        assert len(hit.claims) == (hit.claim_count or 0) and "embedding" not in hit.fields


def test_minmax_stretches_the_corpus_over_0_to_1(filled):
    authority = filled.status().profile.authority
    star = {
        k: s["fd"]["z"] * authority.get(s["source"], 1) for k, s in stored(filled).items() if s["fd"]["z"] is not None
    }
    low, high = min(star.values()), max(star.values())
    hits = [hit for hit in filled.search(vector=QUERY, rescale="minmax") if hit.id in star]
    assert [hit.fd_rescaled for hit in hits] == pytest.approx(
        [(star[h.id] - low) / (high - low) for h in hits], abs=1e-5
    )


def test_bm25_is_multiplied(filled):
    sources, profile = stored(filled), filled.status().profile
    plain = filled.search("somnavex pain", mode="bm25", size=20)
    expected = {
        h.id: h.score * (1 + BM25_GAIN * profile.contrast * rescaled(sources[h.id]["fd"], profile) / profile.scale / 6)
        for h in plain
    }
    assert {h.id: h.score for h in filled.search("somnavex pain", mode="bm25-fd", size=20)} == pytest.approx(expected)


def test_hybrid_finds_by_words_what_is_not_among_the_nearest(filled):
    nearest = ids(filled.search(vector=QUERY, mode="cosine", size=120))
    far = next(name for name in nearest[100:] if len(name) == 4)  # Its number is rare outside its title.
    assert {far, nearest[0]} <= set(ids(filled.search(far[1:], vector=QUERY, mode="hybrid", size=5)))


def fused(index, words):
    """The hybrid score by id, from NumPy's cosines and the server's own BM25."""
    profile = index.status().profile
    match = {"multi_match": {"query": words, "fields": ["title", "text"], "tie_breaker": 0.5}}
    path = f"/{index.name}/_search?search_type=dfs_query_then_fetch"
    hits = index.cluster.send("POST", path, {"size": 300, "query": match})["hits"]["hits"]
    scores = Counter(cosines(stored(index), QUERY, profile))
    scores.update({hit["_id"]: 3 * profile.deviation * np.log1p(hit["_score"]) for hit in hits})
    return scores


@pytest.mark.parametrize("words", ["velotrin pain", "17"], ids=["common words", "a rare word"])
@pytest.mark.parametrize("weight", [0.5, 0.8])
def test_hybrid_scores_equal_the_reference(filled, words, weight):
    sources, profile, scores = stored(filled), filled.status().profile, fused(filled, words)
    assert_ranks_as(filled.search(words, vector=QUERY, mode="hybrid", size=20), scores.most_common(20))
    hybrid = profile.model_copy(update={"scale": 0.55 * profile.deviation * profile.contrast})
    blended = Counter(
        {
            name: (1 - weight) * score + weight * rescaled(sources[name]["fd"], hybrid)
            for name, score in scores.most_common(20)
        }
    )
    result = filled.search(words, vector=QUERY, mode="hybrid-fd", weight=weight)
    assert_ranks_as(result, blended.most_common(10))
    cosine = cosines(sources, QUERY, profile)
    assert [hit.cosine for hit in result] == pytest.approx([cosine[hit.id] for hit in result], abs=1e-5)


@pytest.mark.parametrize("mode", ["hybrid", "hybrid-fd"])
def test_hybrid_scores_never_rise(filled, mode):
    scores = [hit.score for hit in filled.search("velotrin pain", vector=QUERY, mode=mode, size=300)]
    assert len(scores) == 300 and scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("mode", PLAIN)
def test_fd_reorders_only_the_window(filled, mode):
    plain, blended = (ids(filled.search("velotrin pain", vector=QUERY, mode=m, size=30)) for m in (PLAIN[mode], mode))
    assert blended[:20] != plain[:20] and set(blended[:20]) == set(plain[:20]) and blended[20:] == plain[20:]


@pytest.mark.parametrize("mode", MODES)
def test_pages_have_no_repeats_and_no_gaps(filled, mode):
    pages = [ids(filled.search("study", vector=QUERY, mode=mode, size=17, offset=n)) for n in range(0, 320, 17)]
    paged = [name for page in pages for name in page]
    assert paged == ids(filled.search("study", vector=QUERY, mode=mode, size=320))
    assert sorted(paged) == sorted(d["id"] for d in documents(300))


@pytest.mark.parametrize("mode", MODES)
def test_filters(filled, mode):
    wanted = ["source=news", "source=MY_OWN", "year>=2020", {"range": {"year": {"lt": 2024}}}, "year!=2021"]
    hits = filled.search("study", vector=QUERY, mode=mode, filter=wanted, size=100)
    assert set(ids(hits)) == {
        d["id"] for d in documents(300) if d["source"] in ("NEWS", "MY_OWN") and d["year"] in (2020, 2022, 2023)
    }


@pytest.mark.parametrize("mode", MODES)
def test_the_printed_request_gives_the_same_ranking(filled, cli, mode):
    arguments = ["search", "velotrin pain", "--vector", QUERY.tolist(), "--mode", mode, "--size", 30]
    body = cli(*arguments, "--dsl", index=filled)
    reply = filled.cluster.search(filled.name, body, search_type="dfs_query_then_fetch")
    assert [hit["_id"] for hit in reply["hits"]["hits"]] == [
        hit["id"] for hit in cli(*arguments, "--json", index=filled)["hits"]
    ]


@pytest.mark.parametrize("mode", MODES)
def test_many_queries_rank_as_one_does(sample, mode, cli, tmp_path):
    queries = [QUESTION, "migraine in teenagers", "zzzz"]
    (tmp_path / "queries").write_text("\n".join(queries))
    cli("search", "--queries", tmp_path / "queries", "--run", tmp_path / "run", "--mode", mode, index=sample)
    lines = [line.split() for line in (tmp_path / "run").read_text().splitlines()]
    for number, query in enumerate(queries, 1):
        assert [line[2] for line in lines if line[0] == str(number)] == ids(sample.search(query, mode=mode))


def test_one_index_serves_many_threads(sample):
    queries = [QUESTION, "sleep", "knee pain", "asthma"] * 10
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda query: ids(sample.search(query)), queries)) == [
            ids(sample.search(q)) for q in queries
        ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": " "}, "empty"),
        ({"text": "x" * 20_000}, "limit"),
        ({"text": " ".join(f"w{n}" for n in range(1500)), "mode": "bm25-fd"}, "Keep it under 500"),
        ({"text": " ".join(f"w{n}" for n in range(1500)), "mode": "hybrid-fd"}, "Keep it under 500"),
        ({"weight": 1.0}, "`weight`"),
        ({"weight": float("nan")}, "`weight`"),
        ({"offset": 10_000}, "at most"),
        ({"vector": [1, 2]}, "384 finite"),
        ({"filter": "year"}, "Write it like"),
        ({"mode": "bm25-fd", "rescale": "minmax"}, "only to `mode='fd'`"),
    ],
)
def test_bad_searches_say_why(sample, options, message):
    with pytest.raises(FdidxError, match=message):
        sample.search(**{"text": QUESTION} | options)


@pytest.mark.parametrize("mode", MODES)
def test_a_query_of_500_distinct_words_is_answered(sample, mode):
    assert len(sample.search(" ".join(f"w{n}" for n in range(499)) + " velotrin", mode=mode, filter="source!=NEWS"))


def test_a_document_that_is_not_enriched_yet_has_one_name(index):
    owners_index(index, 12)
    index.enrich()
    put(index, {"new": {"body": "Pain fell.", "vec": QUERY.tolist()}})
    assert {hit.id: hit.status for hit in index.search(vector=QUERY)}[
        "new"
    ] == "missing" and index.status().missing == 1


def test_a_failed_shard_is_an_error_and_not_a_shorter_list(filled):
    fails = {"script": {"script": "if (doc['fd.parent'].value == 'd7') { throw new Exception('boom') } return true"}}
    with pytest.raises(FdidxError, match="boom"):
        filled.search("study", mode="bm25", filter=fails, size=300)
    with pytest.raises(FdidxError, match="boom"):
        filled.search_many({"a": "study", "b": "study"}, mode="bm25", filter=fails, size=300)


def test_the_terminal_shows_documents_as_text(index, cli):
    index.ingest([{"id": "a", "title": "[bold]Red\x1b[31m", "text": "Pain fell by 30% in 200 adults."}])
    table, explained = (cli("search", "pain", *more, index=index).stdout for more in ([], ["--explain"]))
    assert "[bold]Red" in table and "\x1b" not in table + explained
    assert all(part in explained for part in ("sample: 200 adults", "bin short", "0.5 × cosine", "not moved"))


def test_explain_puts_each_figure_under_its_sentence_and_the_strongest_first(index, cli):
    methods = "Sepsis is common. We searched MEDLINE and Embase. Two authors extracted data. Bias was assessed twice."
    finding = "Corticosteroids probably reduce mortality (RR 0.91, 95% CI 0.84 to 0.99)."
    index.ingest({"text": f"{methods} {finding} Guidelines vary widely between countries."})
    shown = cli("search", "sepsis", "--explain", index=index).stdout
    claims = re.findall(r"(?m)^ +\d\.\d\d  (.*)", shown)
    assert claims[:3] == [finding, "  effect: RR 0.91", "  interval: 95% CI 0.84 to 0.99"] and len(claims) == 5
    assert "2 weaker claims" in shown and "name:" not in shown
    everything = cli("search", "sepsis", "--explain", "--all-claims", index=index).stdout
    assert "Bias was assessed twice." in everything and "weaker" not in everything
    cli("search", "sepsis", "--all-claims", index=index, status=2)
