"""OpenSearch's `hybrid` query. Its plugin cannot be installed here, so each of its own queries is sent alone."""

import numpy as np
import pytest

from fdidx import FdidxError
from tests.corpus import owners_index, rescaled, stored, vector

QUERY = vector(9999).tolist()
WORDS = {"match": {"body": "velotrin pain"}}
HYBRID = {"hybrid": {"queries": [WORDS, {"knn": {"vec": {"vector": QUERY, "k": 5}}}]}}


@pytest.fixture(scope="module")
def piped(new_index):
    """With a default pipeline, as a team that fuses has."""
    index = new_index()
    first_three = {"response_processors": [{"truncate_hits": {"target_size": 3}}]}
    index.cluster.send("PUT", f"/_search/pipeline/{index.name}", first_three)
    owners_index(index, settings={"index.search.default_pipeline": index.name})
    index.enrich(source_field="kind")
    yield index
    index.cluster.send("DELETE", f"/_search/pipeline/{index.name}")


def rendered(index, **params):
    reply = index.cluster.send("POST", f"/_render/template/fdidx-{index.name}-query", {"params": params})
    return reply["template_output"]


def scores(index, body):
    return {hit["_id"]: hit["_score"] for hit in index.cluster.search(index.name, body | {"size": 20})["hits"]["hits"]}


@pytest.mark.parametrize("way", ["rescore", "template", "template, as BM25"])
def test_each_query_of_a_hybrid_is_multiplied(piped, way):
    if way == "rescore":
        body = piped.rescore({"query": HYBRID, "search_pipeline": "mine"})
        assert body["search_pipeline"] == "mine" and body["query"]["hybrid"]["queries"][1]["knn"]["vec"]["k"] == 20
    else:
        body = rendered(piped, query=HYBRID, bm25="BM25" in way)
        assert body["query"] == HYBRID and "search_pipeline" not in body
    sources, profile = stored(piped), piped.status().profile
    unit = profile.model_copy(update={"scale": 0.1 * profile.contrast})
    for query in body["query"]["hybrid"]["queries"]:
        plain = scores(piped, {"query": query})
        expected = {name: score * (1 + rescaled(sources[name]["fd"], unit)) for name, score in plain.items()}
        assert scores(piped, {"query": query, "rescore": body["rescore"]}) == pytest.approx(expected, rel=1e-5)
        assert not np.allclose(list(plain.values()), list(expected.values()))


def test_the_default_pipeline_runs_for_the_users_requests_and_not_for_ours(piped):
    template = {"id": f"fdidx-{piped.name}-query", "params": {"query": WORDS, "bm25": True}}
    replies = [
        piped.cluster.send("POST", f"/{piped.name}/_search", piped.rescore({"query": WORDS})),
        piped.cluster.send("POST", f"/{piped.name}/_search/template", template),
    ]
    ours = [hit.id for hit in piped.search("velotrin pain", mode="bm25-fd")]
    assert len(ours) == 10 and [[hit["_id"] for hit in reply["hits"]["hits"]] for reply in replies] == [ours[:3]] * 2


@pytest.mark.parametrize("params", [{"vector": QUERY}, {"cosine": True}])
def test_what_would_lose_the_fusion_is_refused(piped, params):
    body = {"id": f"fdidx-{piped.name}-query", "params": {"query": HYBRID, **params}}
    with pytest.raises(FdidxError, match="keeps its own scores"):
        piped.cluster.send("POST", f"/{piped.name}/_search/template", body)
    with pytest.raises(FdidxError, match="neither `vector`"):
        piped.rescore({"query": HYBRID}, vector=QUERY)


@pytest.mark.parametrize(("given", "k"), [({}, 20), ({"k": 5}, 20), ({"k": 50}, 50), ({"min_score": 0.5}, None)])
def test_a_neural_query_reaches_the_window(piped, given, k):
    neural = {"neural": {"vec": {"query_text": "pain", **given}}}
    alone = piped.rescore({"query": neural}, vector=QUERY)["query"]["function_score"]["query"]
    fused = piped.rescore({"query": {"hybrid": {"queries": [WORDS, neural]}}})["query"]["hybrid"]["queries"][1]
    assert alone == fused and alone["neural"]["vec"].get("k") == k
