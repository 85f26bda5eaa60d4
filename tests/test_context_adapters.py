"""Contexts inside each framework."""

import pytest

from tests.corpus import QUESTION, url_of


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
    monkeypatch.setenv("FDIDX_URL", url_of(sample))
    from haystack import Pipeline

    from fdidx.adapters.haystack import FdidxContextBuilder, FdidxRetriever

    pipeline = Pipeline()
    pipeline.add_component("retriever", FdidxRetriever(sample.name, 30, {"mode": "hybrid-fd"}))
    pipeline.add_component("context", FdidxContextBuilder(words=150))
    pipeline.connect("retriever.documents", "context.documents")
    loaded = Pipeline.loads(pipeline.dumps(), allowed_modules=["fdidx.adapters.haystack"])
    found = loaded.run({"query": QUESTION})["context"]
    assert found["context"] == "\n\n".join(each.content for each in found["documents"])
    assert found["context"] == sample.context(QUESTION, 150).text and "fd_" not in str(found["documents"])
