"""A LlamaIndex retriever and node postprocessor."""

import asyncio
from typing import Any

from fdidx.extras import require_extra

require_extra("llamaindex", "The LlamaIndex adapter")

from llama_index.core import Settings
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import BaseNode, MetadataMode, NodeWithScore, QueryBundle, TextNode
from llama_index.core.vector_stores.types import MetadataFilters
from llama_index.core.vector_stores.utils import metadata_dict_to_node
from pydantic import ConfigDict

from fdidx.adapters.llamaindex_filters import condition
from fdidx.adapters.metadata import figures, is_bookkeeping, own_fields
from fdidx.adapters.quoting import citation, cited
from fdidx.adapters.retrieving import search_options
from fdidx.errors import FdidxError
from fdidx.index import Index
from fdidx.query.hits import Hit
from fdidx.quoting.context import Source
from fdidx.records import Json


class FdidxRetriever(BaseRetriever):
    """`options` go to `Index.search`. Without `embed_model`, the index's own embedder is used."""

    def __init__(
        self,
        index: Index,
        embed_model: BaseEmbedding | None = None,
        similarity_top_k: int = 10,
        filters: MetadataFilters | None = None,
        callback_manager: CallbackManager | None = None,
        **options: Any,
    ) -> None:
        super().__init__(callback_manager or Settings.callback_manager)
        self._index = index
        self._embed_model = embed_model
        own = {"size": similarity_top_k, "filter": None if filters is None else condition(filters)}
        self._options = search_options(own, options)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        vector = query_bundle.embedding
        if vector is None and self._embed_model:
            vector = self._embed_model.get_agg_embedding_from_queries(query_bundle.embedding_strs)
        return list(map(_scored_node, self._index.search(query_bundle.query_str, vector=vector, **self._options)))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        # On a thread, since the async methods of local embedding models block too.
        return await asyncio.to_thread(self._retrieve, query_bundle)


class FdidxPostprocessor(BaseNodePostprocessor):
    """Gives a node for each source of `fdidx.context`. Together they put at most `words` words in a prompt."""

    model_config = ConfigDict(extra="forbid")

    words: int = 300

    @classmethod
    def class_name(cls) -> str:
        return "FdidxPostprocessor"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        if query_bundle is None:
            raise FdidxError("A context needs the question. Pass query_str or query_bundle.")
        _, sources = cited(query_bundle.query_str, nodes, _record, self.words)
        return [NodeWithScore(node=_quoted_node(source, first.node), score=first.score) for source, first in sources]


def _record(scored: NodeWithScore) -> Json:
    node = scored.node
    return {
        "id": node.node_id,
        "text": node.get_content(MetadataMode.NONE),
        "ref_doc_id": node.ref_doc_id,
        "start_char_idx": getattr(node, "start_char_idx", None),
        "metadata": node.metadata,
    }


def _quoted_node(source: Source, first: BaseNode) -> BaseNode:
    metadata = first.metadata | citation(source)
    return TextNode(
        id_=first.node_id,
        text=source.text,
        metadata=metadata,
        relationships=first.relationships,
        excluded_llm_metadata_keys=list(metadata),  # The heading cites it, within the budget.
    )


def _scored_node(hit: Hit) -> NodeWithScore:
    fields = own_fields(hit)
    if "_node_content" in fields:
        node = metadata_dict_to_node(fields, hit.text)
    else:
        node = TextNode(id_=hit.id, text=hit.text, metadata=fields)
    node.metadata |= figures(hit)
    # LlamaIndex would otherwise put them in the prompt.
    ours = [key for key, value in node.metadata.items() if is_bookkeeping(key, value)]
    node.excluded_llm_metadata_keys += ours
    node.excluded_embed_metadata_keys += ours
    return NodeWithScore(node=node, score=hit.score)
