"""A LangChain retriever and document compressor."""

from collections.abc import Sequence
from typing import Any

from fdidx.extras import require_extra

require_extra("langchain", "The LangChain adapter")

from langchain_core.callbacks import CallbackManagerForRetrieverRun, Callbacks
from langchain_core.documents import BaseDocumentCompressor, Document
from langchain_core.embeddings import Embeddings
from langchain_core.retrievers import BaseRetriever
from pydantic import ConfigDict, Field

from fdidx.adapters.metadata import figures, own_fields
from fdidx.adapters.quoting import citation, cited
from fdidx.index import Index
from fdidx.records import Json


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


class FdidxCompressor(BaseDocumentCompressor):
    """Gives a document for each source of `fdidx.context`. Together they have at most `words` words."""

    model_config = ConfigDict(extra="forbid")

    words: int = 300

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> Sequence[Document]:
        _, sources = cited(query, documents, _record, self.words)
        return [
            Document(id=source.id, page_content=source.text, metadata=first.metadata | citation(source))
            for source, first in sources
        ]


def _record(document: Document) -> Json:
    return {"id": document.id, "text": document.page_content, "metadata": document.metadata}
