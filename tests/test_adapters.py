"""Each framework's own index, enriched, and one ranking through every interface."""

import json
import subprocess
from pathlib import Path

import pytest

from fdidx.embed import DEFAULT_MODEL, NamedModel
from tests.corpus import QUESTION, SAMPLE, ids, put

RECORDS = [json.loads(line) for line in Path(SAMPLE).read_text().splitlines()]


def embed(text):
    """The user's own embedder. Its vectors are not of unit length."""
    return (NamedModel(DEFAULT_MODEL).embed([text])[0] * (1 + len(text) % 7 / 10)).tolist()


@pytest.fixture
def everywhere_else(index, cli):
    def ranking():
        expected = ids(index.search(vector=embed(QUESTION)))
        body = json.dumps({"id": f"fdidx-{index.name}-vector", "params": {"vector": embed(QUESTION)}})
        address = f"{index.cluster.url}/{index.name}/_search/template"
        reply = subprocess.check_output(["curl", "-sS", address, "-H", "content-type: application/json", "-d", body])
        assert [hit["_id"] for hit in json.loads(reply)["hits"]["hits"]] == expected
        assert [
            hit["id"] for hit in cli("search", "--vector", embed(QUESTION), "--json", index=index)["hits"]
        ] == expected
        assert expected != ids(index.search(vector=embed(QUESTION), mode="cosine"))
        return expected

    return ranking


def test_langchain(index, everywhere_else):
    from langchain_core.embeddings import Embeddings

    from fdidx.adapters.langchain import FdidxRetriever

    class Mine(Embeddings):
        def embed_documents(self, texts):
            return list(map(embed, texts))

        def embed_query(self, text):
            return embed(text)

    field = {"type": "knn_vector", "dimension": 384, "method": {"name": "hnsw", "space_type": "l2", "engine": "lucene"}}
    index.cluster.send(
        "PUT", f"/{index.name}", {"settings": {"index.knn": True}, "mappings": {"properties": {"vector_field": field}}}
    )
    put(
        index,
        {
            r["id"]: {"text": r["text"], "vector_field": embed(r["text"]), "metadata": {"source": r["source"]}}
            for r in RECORDS
        },
    )
    index.enrich(source_field="metadata.source")
    found = FdidxRetriever(index=index, embeddings=Mine()).invoke(QUESTION)
    assert [document.id for document in found] == everywhere_else()
    assert found[0].metadata["source"] == found[0].metadata["fd_source"] and found[0].metadata["fd_z"] > 0


def test_llamaindex(index, everywhere_else):
    from llama_index.core.embeddings import MockEmbedding
    from llama_index.core.schema import MetadataMode, TextNode
    from llama_index.vector_stores.opensearch import OpensearchVectorClient, OpensearchVectorStore

    from fdidx.adapters.llamaindex import FdidxRetriever

    class Mine(MockEmbedding):
        def _get_query_embedding(self, query):
            return embed(query)

    client = OpensearchVectorClient(index.cluster.url, index.name, 384, engine="lucene")
    nodes = [
        TextNode(id_=r["id"], text=r["text"], embedding=embed(r["text"]), metadata={"tier": r["source"]})
        for r in RECORDS
    ]
    OpensearchVectorStore(client).add(nodes)
    index.enrich(source_field="metadata.tier")
    found = FdidxRetriever(index, Mine(embed_dim=384)).retrieve(QUESTION)
    assert [each.node_id for each in found] == everywhere_else()
    assert found[0].metadata["fd_score"] == found[0].score
    prompt = found[0].node.get_content(MetadataMode.LLM)
    assert "tier: " in prompt and "elotrin" in prompt and "fd_" not in prompt


def test_haystack(index, everywhere_else, monkeypatch):
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "False")
    monkeypatch.setenv("FDIDX_URL", index.cluster.url)
    from haystack import Document, Pipeline
    from haystack.core.serialization import component_from_dict
    from haystack_integrations.document_stores.opensearch import OpenSearchDocumentStore

    from fdidx.adapters.haystack import FdidxRetriever

    method = {"name": "hnsw", "engine": "lucene", "space_type": "l2"}
    store = OpenSearchDocumentStore(hosts=index.cluster.url, index=index.name, embedding_dim=384, method=method)
    store.write_documents(
        [
            Document(id=r["id"], content=r["text"], embedding=embed(r["text"]), meta={"tier": r["source"]})
            for r in RECORDS
        ]
    )
    index.enrich(source_field="tier")
    pipeline = Pipeline()
    pipeline.add_component("fd", component_from_dict(FdidxRetriever, FdidxRetriever(index.name).to_dict(), "fd"))
    found = pipeline.run({"fd": {"query_embedding": embed(QUESTION)}})["fd"]["documents"]
    assert [document.id for document in found] == everywhere_else()
    assert found[0].meta["tier"] == found[0].meta["fd_source"] and store.count_documents() == 60


def test_langchain_compresses_to_the_context(sample):
    from fdidx.adapters.langchain import FdidxCompressor, FdidxRetriever

    retrieved = FdidxRetriever(index=sample, k=30, options={"mode": "hybrid-fd"}).invoke(QUESTION)
    found = FdidxCompressor(words=150).compress_documents(retrieved, QUESTION)
    assert "\n\n".join(document.page_content for document in found) == sample.context(QUESTION, 150).text
    assert [document.metadata["fd_citation"] for document in found] == list(range(1, len(found) + 1))
    assert FdidxCompressor().compress_documents(retrieved, "How do I patch a bicycle tyre?") == []
    with pytest.raises(ValueError, match="top_n"):
        FdidxCompressor(top_n=3)


def test_llamaindex_puts_only_the_context_in_the_prompt(sample):
    from llama_index.core.llms import MockLLM
    from llama_index.core.query_engine import RetrieverQueryEngine

    from fdidx.adapters.llamaindex import FdidxPostprocessor, FdidxRetriever

    retriever = FdidxRetriever(sample, similarity_top_k=30, mode="hybrid-fd")
    engine = RetrieverQueryEngine.from_args(retriever, MockLLM(), node_postprocessors=[FdidxPostprocessor(words=150)])
    assert f"---\n{sample.context(QUESTION, 150).text}\n---" in str(engine.query(QUESTION))  # It echoes its prompt.


def test_llamaindex_nodes_are_cited_by_their_document():
    from llama_index.core import Document
    from llama_index.core.node_parser import SentenceSplitter
    from llama_index.core.schema import NodeWithScore

    from fdidx.adapters.llamaindex import FdidxPostprocessor

    findings = [f"Velotrin reduced heart attacks by {n}% in year {n} of the trial (P = 0.01)." for n in range(1, 5)]
    splitter = SentenceSplitter(
        chunk_size=30, chunk_overlap=0, chunking_tokenizer_fn=lambda _: [f"{each} " for each in findings]
    )
    nodes = splitter([Document(id_="paper", text=" ".join(findings))])
    (found,) = FdidxPostprocessor().postprocess_nodes([NodeWithScore(node=n) for n in nodes[::-1]], query_str=QUESTION)
    assert found.text.splitlines() == ["[1] paper", *findings] and found.node.ref_doc_id == "paper"


def test_haystack_builds_the_context_in_a_saved_pipeline(sample, monkeypatch):
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "False")
    from haystack import Pipeline
    from haystack.core.serialization import component_from_dict, component_to_dict

    from fdidx.adapters.haystack import FdidxContextBuilder, FdidxRetriever

    saved = component_to_dict(FdidxContextBuilder(words=150), "context")
    pipeline = Pipeline()
    pipeline.add_component("retriever", FdidxRetriever(sample, 30, {"mode": "hybrid-fd"}))
    pipeline.add_component("context", component_from_dict(FdidxContextBuilder, saved, "context"))
    pipeline.connect("retriever.documents", "context.documents")
    found = pipeline.run({"query": QUESTION})["context"]
    assert found["context"] == "\n\n".join(each.content for each in found["documents"])
    assert found["context"] == sample.context(QUESTION, 150).text
