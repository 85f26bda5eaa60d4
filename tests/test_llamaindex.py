"""The retriever in LlamaIndex's query engines, on an index that its own store wrote."""

import pytest
from llama_index.core.callbacks import CallbackManager, CBEventType, LlamaDebugHandler
from llama_index.core.embeddings import MockEmbedding
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.schema import MetadataMode, TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
from llama_index.vector_stores.opensearch import OpensearchVectorClient, OpensearchVectorStore

from fdidx import FdidxError
from fdidx.adapters.llamaindex import FdidxRetriever
from tests.corpus import QUESTION, url_of
from tests.frameworks import METADATA, RECORDS, awaited_beside_another_task, embed, having, ranking_everywhere_else


class Mine(MockEmbedding):
    def _get_query_embedding(self, query):
        return embed(query)


@pytest.fixture(scope="module")
def filled(new_index):
    index = new_index()
    client = OpensearchVectorClient(url_of(index), index.name, 384)
    OpensearchVectorStore(client).add(
        [TextNode(id_=r["id"], text=r["text"], embedding=embed(r["text"]), metadata=METADATA[r["id"]]) for r in RECORDS]
    )
    index.enrich(source_field="metadata.tier")
    return index


def where(key, operator, value=None):
    return MetadataFilter(key=key, operator=operator, value=value)


def group(*filters, condition="and"):
    return MetadataFilters(filters=list(filters), condition=condition)


def retriever(index, **settings):
    return FdidxRetriever(index, Mine(embed_dim=384), **settings)


def test_it_ranks_as_everything_else(filled, cli):
    found = retriever(filled).retrieve(QUESTION)
    assert [each.node_id for each in found] == ranking_everywhere_else(filled, cli)
    assert found[0].metadata["fd_score"] == found[0].score


@pytest.mark.parametrize(
    ("filters", "test"),
    [
        (group(where("tenant", "==", "acme")), lambda m: m["tenant"] == "acme"),
        (
            group(where("tenant", "!=", "acme"), where("year", ">", 2015)),
            lambda m: m["tenant"] != "acme" and m["year"] > 2015,
        ),
        (group(where("tenant", "nin", ["Acme", "acme corp"])), lambda m: m["tenant"] == "acme"),
        (group(where("teams", "all", ["t0", "u1"])), lambda m: m["teams"] == ["t0", "u1"]),
        (group(where("teams", "any", ["u0", "u1"])), lambda m: m["teams"][1] < "u2"),
        (group(where("teams", "contains", "t1")), lambda m: "t1" in m["teams"]),
        (group(where("draft", "is_empty")), lambda m: "draft" not in m),
        (
            group(where("year", "<=", 2001), group(where("year", "in", [2009])), condition="or"),
            lambda m: m["year"] in (2000, 2001, 2009),
        ),
        (group(where("year", "<", 2018), where("teams", "==", "t1"), condition="not"), lambda m: m["year"] == 2018),
        (group(), lambda m: True),
    ],
)
def test_filters(filled, filters, test):
    found = retriever(filled, filters=filters, similarity_top_k=60).retrieve(QUESTION)
    assert {each.node_id for each in found} == having(test)


@pytest.mark.parametrize(
    "settings", [{"filters": group(where("tenant", "text_match", "acme"))}, {"filters": {"a": 1}}, {"doc_ids": ["a"]}]
)
def test_what_it_cannot_apply_is_an_error_at_once(filled, settings):
    with pytest.raises(FdidxError):
        retriever(filled, **settings)


def test_a_query_engine_gets_one_tenants_text_and_none_of_our_bookkeeping(filled):
    events = LlamaDebugHandler(print_trace_on_end=False)

    def engine(index):
        callbacks = CallbackManager([events])
        ours = retriever(
            index, filters=group(where("tenant", "==", "acme")), similarity_top_k=3, callback_manager=callbacks
        )
        return RetrieverQueryEngine.from_args(ours, MockLLM(), callback_manager=callbacks)

    prompt = str(engine(filled).query(QUESTION))  # The model echoes it.
    assert prompt.count("tenant: acme\n") == prompt.count("tenant: ") == 3 and "fd_" not in prompt
    assert str(awaited_beside_another_task(filled, lambda index: engine(index).aquery(QUESTION))) == prompt
    assert len(events.get_event_pairs(CBEventType.RETRIEVE)) == 2


def test_an_ingested_index_puts_only_the_records_own_fields_in_a_prompt(sample):
    (found,) = FdidxRetriever(sample, similarity_top_k=1).retrieve(QUESTION)
    heading = found.node.get_metadata_str(MetadataMode.LLM)
    assert "title: " in heading and "fd" not in heading and "retracted" not in heading
