"""The retriever in LangChain's chains, on an index that its own store wrote."""

import pytest
from langchain_community.vectorstores import OpenSearchVectorSearch
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import ParrotFakeChatModel
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import ConfigurableField, RunnablePassthrough

from fdidx import FdidxError
from fdidx.adapters.langchain import FdidxRetriever
from tests.corpus import QUESTION, url_of
from tests.frameworks import METADATA, RECORDS, awaited_beside_another_task, embed, having, ranking_everywhere_else

ACME = having(lambda each: each["tenant"] == "acme")


class Mine(Embeddings):
    def embed_documents(self, texts):
        return list(map(embed, texts))

    def embed_query(self, text):
        return embed(text)


@pytest.fixture(scope="module", params=["its store", "ingest"])
def filled(request, new_index):
    index = new_index()
    if request.param == "ingest":
        index.ingest({"id": r["id"], "text": r["text"], "metadata": METADATA[r["id"]]} for r in RECORDS)
        return index
    store = OpenSearchVectorSearch(url_of(index), index.name, Mine())
    engine = {} if index.cluster.version < "3" else {"engine": "faiss"}  # OpenSearch 3 refuses its default, nmslib.
    store.add_texts([record["text"] for record in RECORDS], list(METADATA.values()), list(METADATA), **engine)
    index.enrich(source_field="metadata.tier")
    return index


def retriever(index, **settings):
    return FdidxRetriever(index=index, embeddings=Mine(), **settings)


def names(documents):
    return {document.id for document in documents}


def test_it_ranks_as_everything_else(filled, cli):
    found = retriever(filled).invoke(QUESTION)
    assert [document.id for document in found] == ranking_everywhere_else(filled, cli)
    assert found[0].metadata["fd_source"] == METADATA[found[0].id]["tier"] and found[0].metadata["fd_z"] > 0


@pytest.mark.parametrize(
    ("filter", "test"),
    [
        ({"tenant": "acme"}, lambda m: m["tenant"] == "acme"),
        ({"tenant": ["acme", "Acme"], "teams": "t0"}, lambda m: m["tenant"] != "acme corp" and "t0" in m["teams"]),
        ({"tenant": {"$ne": "acme"}}, lambda m: m["tenant"] != "acme"),
        ({"teams": {"$nin": ["u0", "u1"]}}, lambda m: m["teams"][1] > "u1"),
        ({"year": {"$gte": 2005, "$lt": 2008}}, lambda m: 2005 <= m["year"] < 2008),
        ({"$or": [{"year": 2001}, {"draft": {"$exists": True}}]}, lambda m: m["year"] == 2001 or "draft" in m),
        ({"$not": {"tier": "NEWS"}}, lambda m: m["tier"] != "NEWS"),
        ({"tenant": {"$in": []}}, lambda m: False),
        (["metadata.tenant=acme", "metadata.tenant=Acme"], lambda m: m["tenant"] != "acme corp"),
        ({"ids": {"values": sorted(ACME)}}, lambda m: m["tenant"] == "acme"),
    ],
)
def test_a_filter_is_applied_wherever_it_is_given(filled, filter, test):
    every_way = [
        retriever(filled).invoke(QUESTION, filter=filter, k=60),
        retriever(filled).invoke(QUESTION, efficient_filter=filter, k=60, mode="hybrid-fd"),
        retriever(filled).batch([QUESTION], filter=filter, k=60)[0],
        retriever(filled, filter=filter, k=60).invoke(QUESTION),
        retriever(filled, search_kwargs={"filter": filter, "k": 60}).invoke(QUESTION),
        retriever(filled, options={"filter": filter, "size": 60}).invoke(QUESTION),
    ]
    assert list(map(names, every_way)) == [having(test)] * 6


def test_a_call_narrows_the_retrievers_filter_and_cannot_widen_it(filled):
    ours = retriever(filled, search_kwargs={"filter": {"tenant": "acme"}, "k": 60})
    assert names(ours.invoke(QUESTION, filter={"teams": "t0"})) == ACME & having(lambda m: "t0" in m["teams"])
    assert ours.invoke(QUESTION, filter="metadata.tenant=Acme") == []
    assert names(ours.invoke(QUESTION, filter=None)) == ACME and len(ours.invoke(QUESTION, k=3)) == 3


@pytest.mark.parametrize(
    "keywords",
    [
        {"filters": {"tenant": "acme"}},
        {"score_threshold": 0.5},
        {"filter": {"tenant": {"$like": "a%"}}},
        {"filter": {"tenant": None}},
        {"filter": {"tenant": {}}},
        {"filter": {"tenent": {"$ne": "acme"}}},
        {"filter": lambda document: True},
        {"k": 0},
    ],
)
def test_what_it_cannot_apply_is_an_error(filled, keywords):
    with pytest.raises(FdidxError):
        retriever(filled).invoke(QUESTION, **keywords)
    with pytest.raises((FdidxError, ValueError)):
        retriever(filled, **keywords).invoke(QUESTION)


def test_a_chain_gets_one_tenants_text_and_none_of_our_bookkeeping(filled):
    class Seen(BaseCallbackHandler):
        def on_retriever_end(self, documents, **_):
            self.documents = documents

    def chain(index):
        configurable = retriever(index).configurable_fields(search_kwargs=ConfigurableField("search"))
        prompt = ChatPromptTemplate.from_template("{context}\n{question}")
        return {"context": configurable, "question": RunnablePassthrough()} | prompt | ParrotFakeChatModel()

    seen = Seen()
    config = {"configurable": {"search": {"filter": {"tenant": "acme"}, "k": 4}}, "callbacks": [seen]}
    prompt = chain(filled).invoke(QUESTION, config).content
    assert len(seen.documents) == 4 and names(seen.documents) <= ACME
    assert prompt.count("'tenant': 'acme'") == 4 and "fd_" not in prompt and "retracted'" not in prompt
    seen.documents = None
    assert awaited_beside_another_task(filled, lambda index: chain(index).ainvoke(QUESTION, config)).content == prompt
    assert len(seen.documents) == 4
