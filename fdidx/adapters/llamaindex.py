"""A LlamaIndex retriever."""

from typing import Any

from fdidx.extras import require_extra

require_extra("llamaindex", "The LlamaIndex adapter")

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import BaseNode, NodeWithScore, QueryBundle, TextNode
from llama_index.core.vector_stores.utils import metadata_dict_to_node

from fdidx.adapters.metadata import figures, own_fields
from fdidx.index import Index
from fdidx.query.hits import Hit


class FdidxRetriever(BaseRetriever):
    """`options` go to `Index.search`. Without `embed_model`, the index's own embedder is used."""

    def __init__(
        self,
        index: Index,
        embed_model: BaseEmbedding | None = None,
        similarity_top_k: int = 10,
        **options: Any,
    ) -> None:
        super().__init__()
        self._index = index
        self._embed_model = embed_model
        self._options: dict[str, Any] = {"size": similarity_top_k} | options

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        vector = query_bundle.embedding
        if vector is None and self._embed_model:
            vector = self._embed_model.get_agg_embedding_from_queries(query_bundle.embedding_strs)
        hits = self._index.search(query_bundle.query_str, vector=vector, **self._options)
        return [NodeWithScore(node=_node(hit), score=hit.score) for hit in hits]


def _node(hit: Hit) -> BaseNode:
    fields, added = own_fields(hit), figures(hit)
    if "_node_content" in fields:
        node = metadata_dict_to_node(fields, hit.text)
    else:
        node = TextNode(id_=hit.id, text=hit.text, metadata=fields)
    node.metadata |= added
    # LlamaIndex would otherwise put the figures in the prompt.
    node.excluded_llm_metadata_keys += added
    node.excluded_embed_metadata_keys += added
    return node
