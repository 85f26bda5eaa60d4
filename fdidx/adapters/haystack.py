"""Haystack components: a retriever, and one that builds a context."""

import asyncio
from typing import Any

from fdidx.extras import require_extra

require_extra("haystack", "The Haystack adapter")

from haystack import Document, component, default_to_dict
from haystack.document_stores.types import FilterPolicy

from fdidx.adapters.haystack_filters import condition
from fdidx.adapters.metadata import Metadata, figures, own_fields
from fdidx.adapters.quoting import citation, cited
from fdidx.adapters.retrieving import search_options
from fdidx.errors import FdidxError
from fdidx.index import Index
from fdidx.query.hits import Hit
from fdidx.records import Json

_HAYSTACK_FIELDS = ("id", "blob", "score", "sparse_embedding")


@component
class FdidxRetriever:
    """Connect your text embedder to `query_embedding`. `options` go to `Index.search`.

    A run's `filters` must hold as well as the retriever's own, unless `filter_policy` is "replace". To save a
    pipeline, give the index by name: the connection then comes from FDIDX_URL and its companions.
    """

    def __init__(
        self,
        index: Index | str,
        top_k: int = 10,
        options: dict[str, Any] | None = None,
        filters: dict[str, Any] | None = None,
        filter_policy: FilterPolicy | str = FilterPolicy.MERGE,
    ) -> None:
        self._given, self._top_k, self._options, self._filters = index, top_k, options or {}, filters
        self._policy = FilterPolicy.from_str(str(filter_policy))
        self._index = Index(index) if isinstance(index, str) else index
        self._search_options(None, None)

    def to_dict(self) -> dict[str, Any]:
        if not isinstance(self._given, str):
            raise FdidxError("An Index holds credentials, so it is not saved. Give the retriever its name.")
        return default_to_dict(
            self,
            index=self._given,
            top_k=self._top_k,
            options=self._options,
            filters=self._filters,
            filter_policy=self._policy.value,
        )

    @component.output_types(documents=list[Document])
    def run(
        self,
        query: str = "",
        query_embedding: list[float] | None = None,
        top_k: int | None = None,
        filters: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        hits = self._index.search(query, vector=query_embedding, **self._search_options(top_k, filters))
        return {"documents": list(map(_document, hits))}

    @component.output_types(documents=list[Document])
    async def run_async(
        self,
        query: str = "",
        query_embedding: list[float] | None = None,
        top_k: int | None = None,
        filters: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        return await asyncio.to_thread(self.run, query, query_embedding, top_k, filters)

    def _search_options(self, top_k: int | None, filters: Json | None) -> Json:
        own = None if filters and self._policy is FilterPolicy.REPLACE else self._filters
        conditions = [condition(each) for each in (own, filters) if each not in (None, {})]
        size = {} if top_k is None else {"size": top_k}
        return search_options({"size": self._top_k, "filter": conditions}, self._options, size)


def _document(hit: Hit) -> Document:
    meta = {key: value for key, value in own_fields(hit).items() if key not in _HAYSTACK_FIELDS}
    return Document(id=hit.id, content=hit.text, meta=Metadata(meta | figures(hit)), score=hit.score)


@component
class FdidxContextBuilder:
    """Gives the text of `fdidx.context` as `context`, and a document for each of its sources."""

    def __init__(self, words: int = 300) -> None:
        self.words = words

    @component.output_types(context=str, documents=list[Document])
    def run(self, query: str, documents: list[Document], words: int | None = None) -> dict[str, Any]:
        context, sources = cited(query, documents, _record, self.words if words is None else words)
        quoted = [
            Document(content=source.text, meta=Metadata(first.meta | citation(source)), score=first.score)
            for source, first in sources
        ]
        return {"context": context.text, "documents": quoted}


def _record(document: Document) -> Json:
    return {"id": document.id, "text": document.content or "", "meta": document.meta}
