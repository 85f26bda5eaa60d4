"""Each way of copying an index gives one that searches or is adopted, and work on it leaves the original alone."""

import pytest

from fdidx import FdidxError, Index
from fdidx.query.modes import MODES
from tests.corpus import DIMENSION, documents, ids, owners_index, put, stored, url_of, vector

QUERY = vector(9999)
AS_KEYWORDS = [{"strings": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}]
AS_TEXT = [{"strings": {"match_mapping_type": "string", "mapping": {"type": "text"}}}]


def beside(index, suffix):
    return Index(f"{index.name}-{suffix}", url_of(index))


def by_template(index, template="vector", **params):
    body = {"id": f"fdidx-{index.name}-{template}", "params": params or {"vector": QUERY}}
    reply = index.cluster.send("POST", f"/{index.name}/_search/template", body)
    assert not reply["_shards"]["failed"]
    return [hit["_id"] for hit in reply["hits"]["hits"]]


def everything(index):
    state = index.cluster.send("GET", "/_cluster/state/metadata", filter_path="metadata.stored_scripts")
    parts = [f"fdidx-{index.name}-{part}" for part in ("rescorer", "cosine", "text", "vector", "hybrid", "query")]
    scripts = [state["metadata"]["stored_scripts"][name] for name in parts]
    return stored(index), index.cluster.send("GET", f"/{index.name}/_mapping"), scripts, by_template(index)


def cloned(index):
    copy = beside(index, "clone")
    index.cluster.send("PUT", f"/{index.name}/_settings", {"index.blocks.write": True})
    index.cluster.send("POST", f"/{index.name}/_clone/{copy.name}", {"settings": {"index.blocks.write": None}})
    index.cluster.send("PUT", f"/{index.name}/_settings", {"index.blocks.write": None})
    index.cluster.send("GET", f"/_cluster/health/{copy.name}?wait_for_status=yellow")
    return copy


def reindex(source, copy):
    body = {"source": {"index": source.name}, "dest": {"index": copy.name}}
    reply = source.cluster.send("POST", "/_reindex", body, refresh="true")
    assert not reply["failures"]


def restored(index, repository):
    copy = beside(index, "restored")
    index.cluster.send("PUT", f"/_snapshot/{repository}/{index.name}?wait_for_completion=true", {"indices": index.name})
    renamed = {"rename_pattern": ".+", "rename_replacement": copy.name}
    index.cluster.send("POST", f"/_snapshot/{repository}/{index.name}/_restore?wait_for_completion=true", renamed)
    return copy


@pytest.fixture
def repository(index):
    nodes = index.cluster.send("GET", "/_nodes/settings", flat_settings="true")["nodes"]
    if not all("path.repo" in node["settings"] for node in nodes.values()):
        pytest.skip("This cluster has no path.repo.")
    index.cluster.send("PUT", f"/_snapshot/{index.name}", {"type": "fs", "settings": {"location": index.name}})
    yield index.name
    index.cluster.send("DELETE", f"/_snapshot/{index.name}/*")
    index.cluster.send("DELETE", f"/_snapshot/{index.name}")


@pytest.fixture
def original(index):
    # The source of a _reindex is scrolled, which OpenSearch 3.5 does not survive with derived source.
    owners_index(index, 60, settings={"index.knn.derived_source.enabled": False})
    index.enrich(source_field="kind")
    return index


@pytest.mark.parametrize("way", ["clone", "restore"])
@pytest.mark.parametrize(
    "work",
    [
        lambda copy: copy.enrich(text_field="kind", authority={"NEWS": 9}),
        lambda copy: copy.recalibrate(bins=1),
        Index.uninstall,
    ],
    ids=["enrich", "recalibrate", "uninstall"],
)
def test_work_on_a_copy_leaves_the_original_alone(original, way, work, request):
    copy = cloned(original) if way == "clone" else restored(original, request.getfixturevalue("repository"))
    before = everything(original)
    assert ids(copy.search(vector=QUERY)) == ids(original.search(vector=QUERY))
    assert work(copy).written == 60 and everything(original) == before


def test_a_copy_outlives_its_original(original):
    copy, expected = cloned(original), by_template(original)
    assert set(copy.status().scripts.values()) == {"missing"} and copy.enrich().written == 0
    original.uninstall()
    assert by_template(copy) == ids(copy.search(vector=QUERY)) == expected


def test_a_restore_in_place_is_not_taken_for_work_done(original, repository):
    put(original, {"new": {"body": "Pain fell by 9%."}})
    send, name = original.cluster.send, original.name
    send("PUT", f"/_snapshot/{repository}/{name}?wait_for_completion=true", {"indices": name})
    assert original.enrich().written == 1
    send("POST", f"/{name}/_close")
    send("POST", f"/_snapshot/{repository}/{name}/_restore?wait_for_completion=true")
    put(original, {"newer": {"body": "Pain fell by 8%."}})
    assert original.enrich().written == 2


def test_an_ingested_clone_takes_records_of_its_own(index):
    index.ingest(documents(30))
    copy, before = cloned(index), everything(index)
    assert copy.ingest(documents(90), authority={"NEWS": 9}).written == 60
    assert everything(index) == before and by_template(copy) == ids(copy.search(vector=QUERY))


@pytest.mark.parametrize(
    "mapping", [{}, {"dynamic": False}, {"dynamic_templates": AS_KEYWORDS}], ids=["dynamic", "not dynamic", "keywords"]
)
def test_a_reindex_into_the_owners_mapping_is_adopted(original, mapping, cli):
    copy, before = beside(original, "copy"), everything(original)
    owners_index(copy, 0, mapping=mapping)
    reindex(original, copy)
    cli("enrich", "--source-field", "kind", index=copy)
    ours, theirs = copy.status(), original.status()
    assert ours.profile.model_dump(exclude={"names"}) == theirs.profile.model_dump(exclude={"names"})
    assert (ours.coverage, ours.z_deviation) == pytest.approx((1, theirs.z_deviation))
    for mode in MODES:
        asked = {"mode": mode, "vector": QUERY, "filter": "source!=NEWS"}
        assert ids(copy.search("velotrin pain", **asked)) == ids(original.search("velotrin pain", **asked))
    runs = (each.search_many({"q": "pain"}, documents=False)["q"] for each in (copy, original))
    assert ids(next(runs)) == ids(next(runs)) and by_template(copy) == by_template(original)
    assert copy.audit().by_source.keys() == original.audit().by_source.keys()
    assert copy.uninstall().written == 60 and everything(original) == before


@pytest.mark.parametrize("mapping", [{"dynamic": False}, {"dynamic_templates": AS_TEXT}])
def test_a_copy_can_be_cleared_without_being_adopted(original, mapping):
    copy = beside(original, "copy")
    owners_index(copy, 0, mapping=mapping)
    reindex(original, copy)
    if "dynamic_templates" in mapping:
        with pytest.raises(FdidxError, match=r"as text.*ctx\._source\.remove\('fd'\)"):
            copy.enrich()
    assert copy.uninstall().written == 60 and not any("fd" in source for source in stored(copy).values())


def test_a_reindex_of_an_ingested_index_copies_everything(index):
    index.ingest(documents(40), chunk_words=60)
    copy = beside(index, "copy")
    reindex(index, copy)
    assert stored(copy) == stored(index) and copy.enrich().ok
    hits = copy.search("velotrin pain", explain=True).hits
    assert len(hits) == 10 and all(hit.claims is not None and hit.status == "scored" for hit in hits)


@pytest.mark.parametrize("strings", [[], AS_TEXT], ids=["dynamic", "text alone"])
def test_a_document_saved_back_after_a_rollover_fails_no_search(index, strings):
    owners_index(index, 40, f"{index.name}-000001")
    index.cluster.send("PUT", f"/{index.name}-000001/_alias/{index.name}", {"is_write_index": True})
    index.enrich(source_field="kind", parent_field="kind")
    method = {"name": "hnsw", "engine": "lucene", "space_type": "l2"}
    properties = {"vec": {"type": "knn_vector", "dimension": DIMENSION, "method": method}, "body": {"type": "text"}}
    new = {"settings": {"index.knn": True}, "mappings": {"properties": properties, "dynamic_templates": strings}}
    index.search("pain")
    index.cluster.send("POST", f"/{index.name}/_rollover", new)
    put(index, {"back": stored(index)["d0"] | {"vec": QUERY.tolist()}})

    def searches():
        for mode in MODES:
            assert len(index.search("pain", vector=QUERY, mode=mode)) > 5
        assert index.context("velotrin pain").sources and "back" in by_template(index)

    searches()
    if not strings:
        assert index.enrich().ok and index.status().coverage == 1 and index.recalibrate(bins=2).written == 41
        searches()
        assert index.audit().by_source["COCHRANE_SR"].documents == 8


def test_an_alias_that_is_swapped_takes_its_templates_along(index):
    old, new = beside(index, "old"), beside(index, "new")
    owners_index(old, 30)
    owners_index(new, 30, start=100)
    index.cluster.send("PUT", f"/{old.name}/_alias/{index.name}")
    index.enrich()
    new.enrich()
    swap = [{"remove": {"index": old.name, "alias": index.name}}, {"add": {"index": new.name, "alias": index.name}}]
    index.cluster.send("POST", "/_aliases", {"actions": swap})
    assert index.enrich().written == 0
    before = everything(index)
    old.enrich(text_field="kind")
    old.uninstall()
    assert everything(index) == before and by_template(index) == by_template(new)


def test_an_index_that_has_left_its_alias_outlives_the_one_that_took_it(index):
    old, new = beside(index, "old"), beside(index, "new")
    owners_index(old, 30)
    owners_index(new, 30)
    index.cluster.send("PUT", f"/{old.name}/_alias/{index.name}")
    index.enrich()
    before = everything(old), ids(old.search(vector=QUERY))
    swap = [{"remove": {"index": old.name, "alias": index.name}}, {"add": {"index": new.name, "alias": index.name}}]
    index.cluster.send("POST", "/_aliases", {"actions": swap})
    assert index.enrich().written == index.uninstall().written == 30
    assert (everything(old), ids(beside(index, "old").search(vector=QUERY))) == before


def test_uninstall_is_refused_through_one_tenants_alias(index):
    whole = beside(index, "all")
    owners_index(whole, 30)
    index.cluster.send("PUT", f"/{whole.name}/_alias/{index.name}", {"filter": {"term": {"kind": "NEWS"}}})
    assert index.enrich().written == 5 and whole.enrich().written == 25
    with pytest.raises(FdidxError, match=f"only part of {whole.name}"):
        index.uninstall()
    index.cluster.send("PUT", f"/{whole.name}/_alias/{index.name}", {"filter": {"term": {"kind": "other"}}})
    assert whole.status().coverage == 1 and len(index.search("pain believe")) == 5


def test_uninstall_is_refused_where_ingest_made_the_index(index):
    index.ingest(documents(12))
    before = everything(index)
    with pytest.raises(FdidxError, match="depend on the fd fields"):
        index.uninstall()
    assert everything(index) == before
