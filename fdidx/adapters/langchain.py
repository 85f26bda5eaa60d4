"""A LangChain retriever and document compressor."""

from collections.abc import Sequence
from typing import Any, Self

from fdidx.extras import require_extra

require_extra("langchain", "The LangChain adapter")

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun, Callbacks
from langchain_core.documents import BaseDocumentCompressor, Document
from langchain_core.embeddings import Embeddings
from langchain_core.retrievers import BaseRetriever
from pydantic import ConfigDict, Field, model_validator

from fdidx.adapters.langchain_filters import condition
from fdidx.adapters.metadata import Metadata, figures, own_fields
from fdidx.adapters.quoting import citation, cited
from fdidx.adapters.retrieving import search_options
from fdidx.index import Index
from fdidx.query.hits import SearchResult
from fdidx.records import Json

_FILTERS = ("filter", "efficient_filter", "boolean_filter", "pre_filter")
"""The names that OpenSearchVectorSearch has for a filter."""


class FdidxRetriever(BaseRetriever):
    """Without `embeddings`, the index's own embedder is used.

    `search_kwargs`, `options` and the keywords of `invoke` each take `k`, `filter` and the options of `Index.search`.
    A call's own win, except that every filter must hold.
    """

    model_config = ConfigDict(extra="forbid")

    index: Index
    embeddings: Embeddings | None = None
    k: int = 10
    filter: Any = None
    search_kwargs: dict[str, Any] = Field(default_factory=dict)
    options: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        self._options({})
        return self

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **keywords: Any
    ) -> list[Document]:
        options = self._options(keywords)
        vector = self.embeddings.embed_query(query) if self.embeddings else None
        return _documents(self.index.search(query, vector=vector, **options))

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **keywords: Any
    ) -> list[Document]:
        options = self._options(keywords)
        vector = await self.embeddings.aembed_query(query) if self.embeddings else None
        return _documents(await self.index.asearch(query, vector=vector, **options))

    def _options(self, keywords: Json) -> Json:
        keywords.pop("verbose", None)  # LangChain has applied it.
        layers = ({"k": self.k, "filter": self.filter}, self.options, self.search_kwargs, keywords)
        return search_options(*map(_in_our_terms, layers))


def _in_our_terms(keywords: Json) -> Json:
    options = {"size" if name == "k" else name: value for name, value in keywords.items() if name not in _FILTERS}
    return options | {"filter": [condition(keywords.get(name)) for name in _FILTERS]}


def _documents(result: SearchResult) -> list[Document]:
    return [_document(hit.id, hit.text, own_fields(hit) | figures(hit)) for hit in result]


def _document(id: str, text: str, metadata: Json) -> Document:
    document = Document(id=id, page_content=text)
    document.metadata = Metadata(metadata)  # The constructor would copy it to a plain dict.
    return document


class FdidxCompressor(BaseDocumentCompressor):
    """Gives a document for each source of `fdidx.context`. Together they have at most `words` words."""

    model_config = ConfigDict(extra="forbid")

    words: int = 300

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> Sequence[Document]:
        _, sources = cited(query, documents, _record, self.words)
        return [_document(source.id, source.text, first.metadata | citation(source)) for source, first in sources]


def _record(document: Document) -> Json:
    return {"id": document.id, "text": document.page_content, "metadata": document.metadata}
