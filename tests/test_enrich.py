"""Each way in which writing to someone else's index could hurt them."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydantic import ValidationError

from fdidx import FdidxError, Index
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.store import ProfileStore
from tests.corpus import (
    DIMENSION,
    QUESTION,
    assert_ranks_as,
    documents,
    ids,
    last_writes,
    owners_index,
    put,
    reference,
    stored,
    url_of,
    vector,
)
from tests.standins.gateway import Gateway, is_write

QUERY = vector(9999)
KNN = {"knn": {"vec": {"vector": QUERY.tolist(), "k": 100}}}


def described(index):
    return index.cluster.send("GET", f"/{index.name}")


def theirs(index):
    return {name: {k: v for k, v in source.items() if k != "fd"} for name, source in stored(index).items()}


def test_enrich_and_uninstall_leave_the_owner_as_they_were(index, cli):
    written = owners_index(index, mapping={"_meta": {"team": "search"}, "dynamic": "strict"})
    before = described(index)[index.name]
    result = cli("enrich", "--source-field", "kind", "--source-map", "MY_OWN=CLINICAL_RCT", index=index)
    assert result.stdout.startswith("120 written") and "Warning" not in result.stderr
    sources, after = stored(index), described(index)[index.name]
    assert theirs(index) == written and "claims" not in sources["d0"]["fd"]
    assert sources["d4"]["fd"]["source"] == "CLINICAL_RCT"
    assert (after["settings"], after["mappings"]["_meta"]["team"]) == (before["settings"], "search")

    cli("uninstall", index=index, input="n\n", status=1)
    assert stored(index) == sources
    cli("uninstall", "--yes", index=index)
    assert stored(index) == written
    assert described(index)[index.name]["mappings"]["_meta"] == {"team": "search"}
    assert index.name not in str(
        index.cluster.send("GET", "/_cluster/state/metadata")["metadata"].get("stored_scripts")
    )
    assert len(index.cluster.search(index.name, {"query": KNN})["hits"]["hits"]) == 10
    assert index.enrich().written == 120


def test_enrich_gives_the_figures_that_ingest_does(index, new_index):
    owners_index(index)
    index.enrich()
    (ours := new_index()).ingest(documents(120))
    assert {k: s["fd"]["z"] for k, s in stored(index).items()} == {k: s["fd"]["z"] for k, s in stored(ours).items()}


def test_a_dry_run_writes_nothing(index, cli):
    owners_index(index)
    before = described(index), last_writes(index)
    result = cli("enrich", "--dry-run", index=index)
    assert "120 to write" in result.stdout and "vec (l2)" in result.stderr
    assert (described(index), last_writes(index)) == before


@pytest.mark.parametrize(("space", "shards"), [("l2", 1), ("l2", 3), ("innerproduct", 1), ("cosinesimil", 1)])
def test_the_blend_uses_true_cosine_in_any_space(index, space, shards):
    owners_index(index, 90, space=space, settings={"index.number_of_shards": shards})
    index.enrich(source_field="kind")
    expected = reference(stored(index), QUERY, index.status().profile)[:30]
    assert_ranks_as(index.search(vector=QUERY, size=30), expected)
    script = {
        "source": "knn_score",
        "lang": "knn",
        "params": {"field": "vec", "query_value": QUERY.tolist(), "space_type": "l2"},
    }
    own_queries = [
        KNN,
        {"bool": {"must": [KNN], "boost": 3}},
        {"script_score": {"query": {"match_all": {}}, "script": script}},
    ]
    for query in own_queries if shards == 1 else ():
        hits = index.cluster.search(index.name, index.rescore({"size": 30, "query": query}))["hits"]["hits"]
        assert [hit["_id"] for hit in hits] == [name for name, _ in expected]
        np.testing.assert_allclose([hit["_score"] - 0.5 for hit in hits], [score for _, score in expected], atol=1e-5)


def test_rescoring_the_users_own_request(index):
    owners_index(index, space="cosinesimil")
    index.enrich()
    match = {"query": {"match": {"body": "velotrin pain"}}, "sort": ["_score"]}
    hits = index.cluster.search(index.name, index.rescore(match))["hits"]["hits"]
    assert [hit["_id"] for hit in hits] == ids(index.search("velotrin pain")) and "rescore" not in match
    neural = index.rescore({"query": {"neural": {"vec": {"query_text": "pain", "k": 5}}}})
    assert neural["query"]["neural"]["vec"]["k"] == 20 and neural["rescore"] == index.rescore({"query": KNN})["rescore"]
    unsound = {
        "sort": {"query": KNN, "sort": [{"kind": "asc"}]},
        "collapse": {"query": KNN, "collapse": {"field": "kind"}},
        "search_after": {"query": KNN, "search_after": [1]},
        "already": neural,
        "in a nested field": {"query": {"nested": {"path": "parts", "query": KNN}}},
        "mixes": {"query": {"bool": {"should": [KNN, match["query"]]}}},
        "no `query`": {"size": 3},
        "holds no vector": {"query": {"neural": {"vec": {"query_text": "pain", "boost": 2}}}},
    }
    for why, body in unsound.items():
        with pytest.raises(FdidxError, match=why):
            index.rescore(body)


def test_fd_works_where_expensive_queries_are_off(index):
    owners_index(index, 30)
    index.cluster.send("PUT", "/_cluster/settings", {"transient": {"search.allow_expensive_queries": False}})
    try:
        index.enrich()
        assert len(index.search(vector=QUERY)) == 10
    finally:
        index.cluster.send("PUT", "/_cluster/settings", {"transient": {"search.allow_expensive_queries": None}})


@pytest.mark.parametrize(
    ("mapping", "settings", "message"),
    [
        ({"_source": {"excludes": ["vec"]}}, {}, "erase"),
        ({"_source": {"includes": ["body"]}}, {}, "erase"),
        ({"_source": {"enabled": False}}, {}, "erase"),
        ({"properties": {"fd": {"properties": {"z": {"type": "float"}}}}}, {}, "not fdidx's"),
        ({}, {"index.blocks.write": True}, "index.blocks.write"),
    ],
)
def test_one_unsafe_index_behind_an_alias_stops_every_write(index, mapping, settings, message):
    owners_index(index, 10, f"{index.name}-a")
    owners_index(index, 10, f"{index.name}-b", mapping, start=10)
    if settings:
        index.cluster.send("PUT", f"/{index.name}-b/_settings", settings)
    index.cluster.send("POST", "/_aliases", {"actions": [{"add": {"index": f"{index.name}-*", "alias": index.name}}]})
    before = described(index), last_writes(index)
    with pytest.raises(FdidxError, match=f"{index.name}-b .*{message}"):
        index.enrich()
    assert (described(index), last_writes(index)) == before


def test_an_unmapped_field_with_our_name_stops_every_write(index):
    owners_index(index, mapping={"dynamic": False})
    put(index, {"last": {"body": "Words.", "fd": 7}})
    before = described(index), last_writes(index)
    with pytest.raises(FdidxError, match=r"last in .* not fdidx's"):
        index.enrich()
    assert (described(index), last_writes(index)) == before


def test_a_vector_with_a_capital_in_its_name_is_never_lost(index):
    field = {"type": "knn_vector", "dimension": DIMENSION, "method": {"name": "hnsw", "engine": "lucene"}}
    owners_index(index, 0, mapping={"properties": {"myVector": field}})
    put(index, {d["id"]: {"body": d["text"], "myVector": d["embedding"]} for d in documents(20)})
    if isinstance(stored(index)["d0"]["myVector"], list):
        assert index.enrich(vector_field="myVector").written == 20
    else:
        with pytest.raises(FdidxError, match="would destroy them"):
            index.enrich(vector_field="myVector")
    nearest = {"query": {"knn": {"myVector": {"vector": vector(3), "k": 1}}}}
    assert index.cluster.search(index.name, nearest)["hits"]["hits"][0]["_id"] == "d3"


def test_fields_are_mapped_before_they_are_written(index):
    owners_index(index, mapping={"dynamic": False})
    index.enrich()
    assert index.status().z_deviation == pytest.approx(1, abs=1e-4)


def test_aliases_routing_and_a_half_enriched_index(index):
    owners_index(index, 0, f"{index.name}-a", {"_routing": {"required": True}}, {"index.number_of_shards": 3})
    put(
        index,
        {d["id"]: {"body": d["text"], "vec": d["embedding"]} for d in documents(40)},
        f"{index.name}-a",
        routing="x",
    )
    index.cluster.send("PUT", f"/{index.name}-a/_alias/{index.name}")
    assert index.enrich().written == 40
    owners_index(index, 40, f"{index.name}-b", start=40)
    index.cluster.send("PUT", f"/{index.name}-b/_alias/{index.name}")
    status = index.status()
    assert (status.coverage, status.missing) == (0.5, 40)
    assert_ranks_as(
        Index(index.name, url_of(index)).search(vector=QUERY), reference(stored(index), QUERY, status.profile)[:10]
    )
    assert index.enrich().written == 40
    assert index.uninstall().written == 80


def test_a_data_stream(index, monkeypatch):
    monkeypatch.delenv("FDIDX_VERSIONS")
    template = {
        "index_patterns": [index.name],
        "data_stream": {},
        "template": {"mappings": {"properties": {"body": {"type": "text"}}}},
    }
    index.cluster.send("PUT", f"/_index_template/{index.name}", template)
    try:
        for d in documents(12):
            index.cluster.send("POST", f"/{index.name}/_doc", {"@timestamp": 1, "body": d["text"]})
        assert index.enrich().written == 12
        assert index.search("pain").hits[0].status == "scored"
    finally:
        index.cluster.send("DELETE", f"/_data_stream/{index.name}")
        index.cluster.send("DELETE", f"/_index_template/{index.name}")


def test_the_owners_pipelines_neither_run_nor_hide_documents(index):
    written = owners_index(index)
    index.cluster.send(
        "PUT", f"/_ingest/pipeline/{index.name}", {"processors": [{"set": {"field": "kind", "value": "ran"}}]}
    )
    index.cluster.send(
        "PUT", f"/_search/pipeline/{index.name}", {"response_processors": [{"truncate_hits": {"target_size": 3}}]}
    )
    settings = dict.fromkeys(
        ["index.default_pipeline", "index.final_pipeline", "index.search.default_pipeline"], index.name
    )
    index.cluster.send("PUT", f"/{index.name}/_settings", settings)
    assert index.enrich().written == 120 and theirs(index) == written
    assert [len(result) for result in index.search_many({"a": "pain", "b": "pain"}).values()] == [10, 10]
    index.uninstall()
    assert stored(index) == written


def test_dotted_multi_valued_text_with_no_vectors(index):
    index.cluster.send("PUT", f"/{index.name}")
    one, two = "Pain fell by 30% in 200 adults.", "Sleep rose by 2 hours."
    shapes = [{"doc": {"parts": [one, two]}}, {"doc.parts": f"{one} {two}"}, {"doc": [{"parts": one}, {"parts": two}]}]
    put(index, {str(n): shape for n, shape in enumerate(shapes)} | {"bare": {"number": 1}})
    report = index.enrich(store_claims=True)
    assert (report.written, report.unreadable) == (4, 1)
    hits = index.search("sleep", explain=True).hits
    assert len(hits) == 3 and len({hit.raw for hit in hits}) == 1 and stored(index)["0"]["fd"]["claims"]
    with pytest.raises(FdidxError, match="no vector field"):
        index.search("sleep", mode="fd")


@pytest.mark.parametrize("field", [{"type": "text", "index": False}, {"type": "match_only_text"}])
def test_text_that_cannot_be_searched_is_enriched_all_the_same(index, field):
    owners_index(index, 0, mapping={"properties": {"body": field}})
    put(index, {d["id"]: {"body": d["text"], "vec": d["embedding"]} for d in documents(60)})
    assert index.enrich(text_field="body").written == len(index.search(vector=QUERY, size=60)) == 60


def test_an_ambiguous_mapping_asks_for_a_flag(index):
    owners_index(index, 5, mapping={"properties": {"content": {"type": "text"}}})
    with pytest.raises(FdidxError, match=r"body, content.*`text_field`"):
        index.enrich()
    with pytest.raises(FdidxError, match="has text in content"):
        index.enrich(text_field="content")
    assert index.enrich(text_field="body").written == 5


def test_a_rerun_touches_only_new_and_changed_documents(index):
    written = owners_index(index)
    index.enrich()
    put(index, {"d1": written["d1"], "new": written["d2"]})
    index.cluster.send("POST", f"/{index.name}/_update/d3", {"doc": {"body": "Pain fell by 9%."}})
    status, before = index.status(), last_writes(index)
    assert (status.missing, status.stale, set(status.scripts.values())) == (2, 1, {"current"})
    assert index.enrich().unchanged == 118
    assert {name for name, write in last_writes(index).items() if write != before[name]} == {"d1", "d3", "new"}
    assert stored(index)["d3"]["fd"]["token_count"] == 4


def test_a_concurrent_edit_wins_and_is_scored_again(index, url):
    written, pending = owners_index(index), [True]

    def interfere(*asked):
        if is_write(*asked) and b'"d6"' in asked[-1] and pending and pending.pop():
            put(index, {"d5": written["d5"] | {"body": "Pain fell by 9%."}})
            index.cluster.send("DELETE", f"/{index.name}/_doc/d6")

    with Gateway(url, interfere) as gateway:
        report = Index(index.name, gateway.url).enrich()
    sources = stored(index)
    assert (report.written, report.skipped, report.failed) == (119, 1, 0) and "d6" not in sources
    assert (sources["d5"]["body"], sources["d5"]["fd"]["token_count"]) == ("Pain fell by 9%.", 4)


def test_racing_slices_share_one_calibration(index, url):
    owners_index(index, 150)
    arrived = []

    def hold_until_all_have_calibrated(method, path, headers, body):
        if b"null_value" in body:
            arrived.append(path)
            deadline = time.monotonic() + 20
            while len(arrived) < 3 and time.monotonic() < deadline:
                time.sleep(0.01)

    with Gateway(url, hold_until_all_have_calibrated) as gateway, ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda part: Index(index.name, gateway.url).enrich(slice=(part, 3)), (1, 2, 3)))
    assert len(arrived) == 3 and sum(report.written for report in reports) == 150
    assert {s["fd"]["calibration"] for s in stored(index).values()} == {index.status().profile.calibration.id}


def test_the_rate_is_kept(index, url):
    owners_index(index, 60)
    times = []
    with Gateway(url, lambda *asked: times.append(time.monotonic()) if is_write(*asked) else None) as gateway:
        Index(index.name, gateway.url).enrich(rate=20)
    assert len(times) == 3 and times[-1] - times[0] > 1.8


def test_recalibrate_calls_no_scorer(index, cli, monkeypatch):
    owners_index(index)
    index.enrich()
    monkeypatch.setattr("fdidx.density.offline.score_text", None)
    assert index.recalibrate().written == 0
    assert cli("recalibrate", "--bins", 4, "--json", index=index)["written"] == 120
    assert {source["fd"]["bin"] for source in stored(index).values()} == {"01", "02", "03", "04"}
    assert "100.0%" in cli("status", index=index).stdout


def test_a_newer_format_is_refused(index):
    owners_index(index, 1, mapping={"_meta": {"fdidx": {"format": 99}}})
    with pytest.raises(FdidxError, match="newer fdidx"):
        index.enrich()


def test_a_rerun_keeps_settings_that_were_saved_meanwhile(index, url):
    owners_index(index)
    index.enrich()

    def tune(method, path, headers, body):
        if b"_seq_no" in body:
            ProfileStore(IndexClient(index.cluster, index.name)).update(scale=0.5, tuned=True)

    with Gateway(url, tune) as gateway:
        Index(index.name, gateway.url).enrich()
    assert index.status().profile.scale == 0.5


@pytest.mark.parametrize("changes", [{"scale": -1}, {"authority": {"NEWS": float("nan")}}, {"scales": 1}])
def test_an_invalid_profile_is_never_saved(index, changes):
    owners_index(index, 10)
    index.enrich()
    before = described(index)
    with pytest.raises(ValidationError):
        ProfileStore(IndexClient(index.cluster, index.name)).update(**changes)
    assert described(index) == before


def test_a_dry_run_prints_the_plan(index, cli):
    owners_index(index, 10)
    assert "would map the fd fields" in cli("enrich", "--dry-run", index=index).stderr
    index.enrich()
    assert "would update the documents that are new" in cli("enrich", "--dry-run", index=index).stderr
    assert "new text field" in cli("enrich", "--dry-run", "--text-field", "kind", index=index).stderr


def test_another_text_field_gets_its_own_calibration(index):
    owners_index(index)
    index.enrich(text_field="kind")
    assert index.enrich(text_field="body").written == 120
    assert index.status().z_deviation == pytest.approx(1, abs=1e-4)


def test_a_document_rewritten_during_the_scan_counts_once(index, url):
    written, pages = owners_index(index, 1100), []

    def rewrite(method, path, headers, body):
        pages.extend([path] * (b"_seq_no" in body and "_search" in path))
        if len(pages) == 2 and "_search" in path:
            put(index, {"d0": written["d0"]})

    with Gateway(url, rewrite) as gateway:
        assert Index(index.name, gateway.url).enrich().written == 1100
    assert index.status().profile.calibration.count == 1100


def test_source_maps_add_up_and_status_shows_them(index, cli):
    owners_index(index, 12)
    index.enrich(source_field="kind", source_map={"other": "NEWS", "NEWS": "NEWS"})
    cli("enrich", "--source-map", "MY_OWN=clinical rct", "--source-map", "NEWS=", index=index)
    assert "Write CLINICAL_RCT" in cli("enrich", "--source-map", "x=CLINICAL_RTC", index=index, status=1).stderr
    assert index.status().tiers == {"CLINICAL_RCT": 4, "NEWS": 4, "COCHRANE_SR": 2, "SCIENTIFIC_PMC": 2}
    shown = cli("status", index=index).stdout
    assert "other=NEWS, MY_OWN=clinical rct" in shown and "4 CLINICAL_RCT" in shown


def test_a_new_vector_field_drops_the_embedder_and_the_tuning(index):
    other = {"type": "knn_vector", "dimension": DIMENSION, "method": {"name": "hnsw", "engine": "lucene"}}
    written = owners_index(index, 30, mapping={"properties": {"other": other}})
    put(index, {name: source | {"other": source["vec"][::-1]} for name, source in written.items()})
    index.enrich(vector_field="vec")
    first = index.status().profile
    tuned = {"embedder": "old", "tuned": True, "scale": 0.9, "mode": "bm25", "authority": {"NEWS": 0.1}}
    ProfileStore(IndexClient(index.cluster, index.name)).update(**tuned)
    index.enrich()
    assert index.status().profile.embedder == "old"
    index.enrich(vector_field="other")
    assert index.status().profile.model_dump(exclude={"vector"}) == first.model_dump(exclude={"vector"})


@pytest.mark.parametrize(
    ("option", "typed"), [("source_field", "tier"), ("parent_field", "Tier"), ("text_field", "teir")]
)
def test_an_error_names_the_field_that_was_meant(index, option, typed):
    owners_index(index, 0)
    put(index, {"a": {"body": "Pain fell.", "metadata": {"tier": "rct"}}})
    with pytest.raises(FdidxError, match=r"Write metadata\.tier, if"):
        index.enrich(**{option: typed})


@pytest.mark.parametrize("model", ["all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"])
def test_minilms_vectors_are_searched_by_words_without_torch(index, sample, model):
    vectors = {"type": "knn_vector", "dimension": 384, "method": {"name": "hnsw", "engine": "lucene"}}
    owners_index(index, 0, mapping={"properties": {"vec": vectors}})
    put(index, {name: {"body": each["text"], "vec": each["embedding"]} for name, each in stored(sample).items()})
    program = f"""import sys, fdidx
index = fdidx.Index({index.name!r}, {url_of(index)!r})
index.enrich(model={model!r})
print(*(hit.id for hit in index.search({QUESTION!r}, mode="cosine")), "torch" in sys.modules)"""
    said = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert said.split() == [*ids(sample.search(QUESTION, mode="cosine")), "False"]
