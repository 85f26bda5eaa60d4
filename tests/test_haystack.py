"""The retriever in Haystack's pipelines, on an index that its own store wrote."""

import pytest
from haystack import Document, Pipeline
from haystack.components.builders import PromptBuilder
from haystack.utils.filters import document_matches_filter
from haystack_integrations.document_stores.opensearch import OpenSearchDocumentStore

from fdidx import FdidxError
from fdidx.adapters.haystack import FdidxRetriever
from tests.corpus import QUESTION, url_of
from tests.frameworks import METADATA, RECORDS, awaited_beside_another_task, embed, having, ranking_everywhere_else

DOCUMENTS = [Document(id=r["id"], content=r["text"], meta=METADATA[r["id"]]) for r in RECORDS]


def where(field, operator, value):
    return {"field": field, "operator": operator, "value": value}


ACME, RECENT = where("meta.tenant", "==", "acme"), where("meta.year", ">=", 2010)


@pytest.fixture(scope="module")
def filled(new_index):
    index = new_index()
    store = OpenSearchDocumentStore(hosts=url_of(index), index=index.name, embedding_dim=384)
    store.write_documents(
        [Document(id=d.id, content=d.content, meta=d.meta, embedding=embed(d.content)) for d in DOCUMENTS]
    )
    index.enrich(source_field="tier")
    assert store.count_documents() == 60
    return index


def found(retriever, **keywords):
    return retriever.run(query_embedding=embed(QUESTION), **keywords)["documents"]


def names(documents):
    return {document.id for document in documents}


def test_it_ranks_as_everything_else(filled, cli):
    documents = found(FdidxRetriever(filled))
    assert [document.id for document in documents] == ranking_everywhere_else(filled, cli)
    assert documents[0].meta["tier"] == documents[0].meta["fd_source"]


@pytest.mark.parametrize(
    "filters",
    [
        ACME,
        where("tenant", "!=", "acme"),
        where("meta.tenant", "not in", ["Acme", "other"]),
        where("meta.tenant", "in", []),
        where("id", "in", list(METADATA)[:3]),
        where("meta.draft", "==", None),
        where("meta.draft", "!=", None),
        where("meta.draft", "!=", "yes"),
        {"operator": "OR", "conditions": [ACME, {"operator": "AND", "conditions": [RECENT, where("year", "<", 2012)]}]},
        {"operator": "NOT", "conditions": [ACME, RECENT]},
    ],
)
def test_filters_match_what_haystack_says_they_do(filled, filters):
    expected = names(each for each in DOCUMENTS if document_matches_filter(filters, each))
    assert names(found(FdidxRetriever(filled, 60, filters=filters))) == expected
    assert names(found(FdidxRetriever(filled), filters=filters, top_k=60)) == expected


def test_a_run_narrows_the_retrievers_filter_unless_told_to_replace_it(filled):
    recent = having(lambda m: m["year"] >= 2010)
    both = found(FdidxRetriever(filled, 60, filters=ACME), filters=RECENT)
    assert names(both) == recent & having(lambda m: m["tenant"] == "acme")
    assert names(found(FdidxRetriever(filled, 60, filters=ACME, filter_policy="replace"), filters=RECENT)) == recent


@pytest.mark.parametrize(
    "keywords",
    [
        {"filters": {"tenant": "acme"}},
        {"filters": where("meta.tenant", "like", "a")},
        {"filters": where("meta.teams", "==", ["t0"])},
        {"filters": where("meta.tenent", "!=", "acme")},
        {"filters": where("content", "!=", "x")},
        {"top_k": 0},
    ],
)
def test_what_it_cannot_apply_is_an_error(filled, keywords):
    with pytest.raises(FdidxError):
        found(FdidxRetriever(filled), **keywords)


def test_a_saved_pipeline_gets_one_tenants_text_and_none_of_our_bookkeeping(filled, monkeypatch):
    monkeypatch.setenv("FDIDX_URL", url_of(filled))

    def pipeline(index):
        made = Pipeline()
        made.add_component("retriever", FdidxRetriever(index, 3, {"mode": "hybrid-fd"}, ACME))
        made.add_component("prompt", PromptBuilder("{{ documents }}", required_variables="*"))
        return made.connect("retriever.documents", "prompt.documents")

    inputs = {"query": QUESTION, "query_embedding": embed(QUESTION), "filters": RECENT}
    loaded = Pipeline.loads(pipeline(filled.name).dumps(), allowed_modules=["fdidx.adapters.haystack"])
    result = loaded.run(inputs, include_outputs_from={"retriever"})
    assert names(result["retriever"]["documents"]) <= having(lambda m: m["tenant"] == "acme" and m["year"] >= 2010)
    prompt = result["prompt"]["prompt"]
    assert prompt.count("'tenant': 'acme'") == 3 and "fd_" not in prompt
    assert (
        awaited_beside_another_task(filled, lambda index: pipeline(index).run_async(inputs))["prompt"]["prompt"]
        == prompt
    )
    with pytest.raises(FdidxError, match="holds credentials"):
        pipeline(filled).dumps()


def test_a_copy_by_its_store_is_adopted(filled, index):
    def store(name):
        return OpenSearchDocumentStore(hosts=url_of(index), index=name, embedding_dim=384, return_embedding=True)

    store(index.name).write_documents(store(filled.name).filter_documents())
    assert index.enrich(source_field="tier").ok
    assert [each.id for each in found(FdidxRetriever(index))] == [each.id for each in found(FdidxRetriever(filled))]
