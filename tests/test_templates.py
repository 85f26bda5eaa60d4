import pytest

from fdidx import FdidxError
from fdidx.cluster.client import Cluster
from tests.corpus import DIMENSION, assert_ranks_as, documents, ids, owners_index, reference, stored, vector

QUERY = vector(9999)
FILTER = {"term": {"fd.source": "NEWS"}}


@pytest.fixture(scope="module", params=["ingested", "enriched l2", "index.knn off", "no plugin"])
def filled(request, new_index):
    index = new_index()
    if request.param in ("enriched l2", "index.knn off"):
        plain = {"mapping": {"properties": {"vec": {"type": "knn_vector", "dimension": DIMENSION}}}}
        owners_index(index, 200, **(plain | {"settings": {"index.knn": False}} if "off" in request.param else {}))
        index.enrich(source_field="kind")
        return index
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Cluster, "has_knn", lambda _: request.param == "ingested")
        index.ingest(documents(200))
    return index


def hits(index, template, **params):
    body = {"id": f"fdidx-{index.name}-{template}", "params": params}
    return index.cluster.send("POST", f"/{index.name}/_search/template", body)["hits"]["hits"]


def names(found):
    return [hit["_id"] for hit in found]


@pytest.mark.parametrize("options", [{}, {"size": 30, "weight": 0.8, "window": 25}, {"weight": 0}, {"filter": FILTER}])
def test_templates_rank_as_search_does(filled, options):
    assert names(hits(filled, "vector", vector=QUERY, **options)) == ids(filled.search(vector=QUERY, **options))
    assert names(hits(filled, "text", q="velotrin pain", **options)) == ids(
        filled.search("velotrin pain", mode="bm25-fd", **options)
    )
    assert names(hits(filled, "hybrid", q="velotrin pain", vector=QUERY, **options)) == ids(
        filled.search("velotrin pain", vector=QUERY, mode="hybrid-fd", **options)
    )


def test_an_index_with_knn_off_is_searched_exactly(index):
    mapping = {"properties": {"vec": {"type": "knn_vector", "dimension": DIMENSION}}}
    owners_index(index, mapping=mapping, settings={"index.knn": False})
    index.enrich()
    assert_ranks_as(index.search(vector=QUERY), reference(stored(index), QUERY, index.status().profile)[:10])


def test_three_shards_share_the_window(index):
    index.ingest(documents(300), shards=3)
    plain = index.request(vector=QUERY, mode="cosine", size=60)
    before = {hit["_id"]: hit["_score"] for hit in index.cluster.search(index.name, plain)["hits"]["hits"]}
    for found in (
        hits(index, "vector", vector=QUERY, size=60),
        index.cluster.search(index.name, index.rescore(plain))["hits"]["hits"],
    ):
        assert sum(hit["_score"] > before[hit["_id"]] for hit in found) == 27


def test_later_pages(filled):
    assert names(hits(filled, "vector", vector=QUERY, **{"from": 15})) == ids(filled.search(vector=QUERY, offset=15))


def test_the_callers_own_query(filled):
    words, nearest = (filled.request("velotrin pain", vector=QUERY, mode=mode)["query"] for mode in ("bm25", "cosine"))
    assert names(hits(filled, "query", query=words, bm25=True)) == ids(filled.search("velotrin pain", mode="bm25-fd"))
    assert names(hits(filled, "query", query=nearest, vector=QUERY)) == ids(filled.search(vector=QUERY))
    if filled.status().profile.vector.scores_cosine:
        assert names(hits(filled, "query", query=nearest, cosine=True)) == ids(filled.search(vector=QUERY))
    else:
        with pytest.raises(FdidxError, match="not cosines"):
            hits(filled, "query", query=nearest, cosine=True)


@pytest.mark.parametrize("noise", ['"', "\\", "\n\t", "{{size}} }}", '"}}, "size": 1, "x": {"y": "', "\x01 é 痛"])
def test_a_query_stays_text(filled, noise):
    assert names(hits(filled, "text", q=f"velotrin {noise}")) == ids(filled.search(f"velotrin {noise}", mode="bm25-fd"))


def test_vectors_come_only_when_asked(filled):
    field = filled.status().profile.vector.name
    assert field not in hits(filled, "text", q="pain")[0]["_source"]
    assert field in hits(filled, "text", q="pain", vectors=True)[0]["_source"]


@pytest.mark.parametrize(
    ("template", "params", "message"),
    [
        ("text", {}, "q is required"),
        ("vector", {}, "vector is required"),
        ("hybrid", {"q": "pain"}, "vector is required"),
        ("hybrid", {"vector": QUERY}, "q is required"),
        ("text", {"q": "pain", "weight": 1}, "weight must be"),
        ("query", {"query": {"match_all": {}}, "bm25": True, "filter": FILTER}, "takes no parameter filter"),
        ("text", {"q": "pain", "filter": "source=NEWS"}, "refused"),
        ("vector", {"vector": QUERY, "filter": [FILTER, FILTER]}, "refused"),
        ("query", {"query": {"match_all": {}}}, "say how the query scores"),
    ],
)
def test_a_bad_parameter_is_an_error(filled, template, params, message):
    with pytest.raises(FdidxError, match=message):
        hits(filled, template, **params)
