"""A LangChain retriever."""

from typing import Any

from fdidx.extras import require_extra

require_extra("langchain", "The LangChain adapter")

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.retrievers import BaseRetriever
from pydantic import Field

from fdidx.adapters.metadata import figures, own_fields
from fdidx.index import Index


class FdidxRetriever(BaseRetriever):
    """`options` go to `Index.search`. Without `embeddings`, the index's own embedder is used."""

    index: Index
    embeddings: Embeddings | None = None
    k: int = 10
    options: dict[str, Any] = Field(default_factory=dict)

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        vector = self.embeddings.embed_query(query) if self.embeddings else None
        options: dict[str, Any] = {"size": self.k} | self.options
        return [
            Document(id=hit.id, page_content=hit.text, metadata=own_fields(hit) | figures(hit))
            for hit in self.index.search(query, vector=vector, **options)
        ]
