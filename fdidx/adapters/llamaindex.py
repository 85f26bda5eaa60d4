"""A LlamaIndex retriever and node postprocessor."""

from typing import Any

from fdidx.extras import require_extra

require_extra("llamaindex", "The LlamaIndex adapter")

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import BaseNode, MetadataMode, NodeWithScore, QueryBundle, TextNode
from llama_index.core.vector_stores.utils import metadata_dict_to_node
from pydantic import ConfigDict

from fdidx.adapters.metadata import figures, own_fields
from fdidx.adapters.quoting import citation, cited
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
