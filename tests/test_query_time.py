"""What the owner changes counts at once, before any `enrich`."""

import pytest

from fdidx.query.modes import PLAIN
from fdidx.records import is_true
from tests.corpus import assert_ranks_as, ids, owners_index, put, reference, stored, vector

QUERY = vector(9999)
WORDS = "velotrin pain"


def edit(index, name, **fields):
    index.cluster.send("POST", f"/{index.name}/_update/{name}", {"doc": fields}, refresh="true")


def by_template(index, template, **params):
    body = {"id": f"fdidx-{index.name}-{template}", "params": params}
    return index.cluster.send("POST", f"/{index.name}/_search/template", body)["hits"]["hits"]


def expected(index, name, fd):
    sources = stored(index)
    sources[name]["fd"] = fd
    return reference(sources, QUERY, index.status().profile)[:10]


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize(
    ("named", "fields"),
    [("withdrawn", {"withdrawn": True}), (None, {"retracted": True}), (None, {"metadata": {"retracted": "Yes"}})],
)
@pytest.mark.parametrize("is_upsert", [False, True], ids=["updated", "upserted"])
def test_a_retraction_field_demotes_on_every_path(index, shards, named, fields, is_upsert):
    mapping = {"properties": {"withdrawn": {"type": "boolean"}}}
    written = owners_index(index, mapping=mapping, settings={"index.number_of_shards": shards})
    index.enrich(retracted_field=named)
    top = index.search(vector=QUERY).hits[0].id
    put(index, {top: written[top] | fields}) if is_upsert else edit(index, top, **fields)
    ranking = expected(index, top, {"status": "retracted"})
    assert_ranks_as(index.search(vector=QUERY), ranking)
    (hit,) = index.search(vector=QUERY, filter=f"id={top}", explain=True)
    assert (hit.status, hit.fd_rescaled, hit.claims) == ("retracted", 0, None)
    only = {"ids": {"values": [top]}}
    (bare,) = index.search_many({"q": written[top]["body"]}, filter=only, documents=False)["q"]
    assert bare.fd_rescaled == 0 and bare.score == bare.base_score
    (unblended,) = by_template(index, "vector", vector=QUERY, filter=only, weight=0)
    own = {"query": {"knn": {"vec": {"vector": QUERY.tolist(), "k": 5, "filter": only}}}}
    (rescored,) = index.cluster.search(index.name, index.rescore(own))["hits"]["hits"]
    (templated,) = by_template(index, "vector", vector=QUERY, filter=only)
    assert rescored["_score"] == templated["_score"] == unblended["_score"]
    assert index.enrich().retracted == 1
    assert_ranks_as(index.search(vector=QUERY), ranking)


def test_the_script_reads_a_flag_as_python_does(index):
    written = owners_index(index, 12, mapping={"properties": {"retracted": {"type": "keyword"}}})
    index.enrich()
    flags = ["1", 1.0, True, " YES ", "y", "x", "Retracted", "0", False, "no", "", "2020-01-01"]
    for name, flag in zip(written, flags, strict=True):
        edit(index, name, retracted=flag)
    with_fd, without = (by_template(index, "vector", vector=QUERY, size=12, weight=weight) for weight in (0.5, 0))
    unmoved = {(hit["_id"], hit["_score"]) for hit in with_fd} & {(hit["_id"], hit["_score"]) for hit in without}
    assert {name for name, _ in unmoved} == {name for name, flag in zip(written, flags, strict=True) if is_true(flag)}


@pytest.mark.parametrize("parent", [None, "paper"])
@pytest.mark.parametrize(
    ("fields", "status"), [({"title": "RETRACTED: Velotrin"}, "retracted"), ({"body": "Velotrin pain."}, "stale")]
)
def test_search_catches_a_retracted_title_and_an_edited_text(index, parent, fields, status):
    put(index, {name: source | {"paper": name} for name, source in owners_index(index).items()})
    index.enrich(text_field="body", parent_field=parent)
    top = index.search(vector=QUERY).hits[0].id
    edit(index, top, **fields)
    assert_ranks_as(index.search(vector=QUERY), expected(index, top, {"status": status}))
    for mode in PLAIN:
        (hit,) = index.search("velotrin pain believe", vector=QUERY, mode=mode, filter=f"id={top}", explain=True)
        assert (hit.status, hit.z, hit.raw, hit.claims) == (status, None, None, None)
    assert index.enrich().written == 1 and (stored(index)[top]["fd"]["status"] == "retracted") == (
        status == "retracted"
    )


@pytest.mark.parametrize("fields", [{"title": "RETRACTED: Velotrin"}, {"retracted": True}])
def test_a_context_drops_a_paper_as_soon_as_it_is_retracted(index, fields):
    owners_index(index, 30)
    index.enrich()
    first = index.context(WORDS).sources[0].id
    edit(index, first, **fields)
    for context in (index.context(WORDS), index.context(WORDS, request={"query": {"match": {"body": WORDS}}})):
        assert context.sources and first not in ids(context.sources)


def test_a_context_ranks_an_edited_text_as_unscored(index):
    bare = "Velotrin cut pain by 30% in 200 adults (P = 0.01)."
    owners_index(index, 30)
    put(index, {name: {"body": bare, "vec": QUERY.tolist()} for name in "ab"})
    index.enrich()
    edit(index, "a", body=f"{bare} ")
    assert ids(index.context(WORDS, vector=QUERY, size=1).sources) == ["b"]


def test_a_field_can_be_filtered_on_as_soon_as_it_is_written(index):
    written = owners_index(index, 12)
    index.enrich()
    assert index.search("pain")
    put(index, {"new": written["d0"] | {"body": "Pain fell.", "tenant": "acme"}})
    assert [hit.id for hit in index.search("pain", filter="tenant=acme")] == ["new"]
