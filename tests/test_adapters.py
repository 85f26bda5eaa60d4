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
