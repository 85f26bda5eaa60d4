"""Haystack components: a retriever, and one that builds a context."""

from typing import Any

from fdidx.extras import require_extra

require_extra("haystack", "The Haystack adapter")

from haystack import Document, component, default_to_dict

from fdidx.adapters.metadata import figures, own_fields
from fdidx.adapters.quoting import citation, cited
from fdidx.errors import FdidxError
from fdidx.index import Index
from fdidx.records import Json

_HAYSTACK_FIELDS = ("id", "blob", "score", "sparse_embedding")


@component
class FdidxRetriever:
    """Connect your text embedder to `query_embedding`. `options` go to `Index.search`.

    To save a pipeline, give the index by name: the connection then comes from FDIDX_URL and its companions.
    """

    def __init__(self, index: Index | str, top_k: int = 10, options: dict[str, Any] | None = None) -> None:
        self._given, self._top_k, self._options = index, top_k, options or {}
        self._index = Index(index) if isinstance(index, str) else index

    def to_dict(self) -> dict[str, Any]:
        if not isinstance(self._given, str):
            raise FdidxError("An Index holds credentials, so it is not saved. Give the retriever its name.")
        return default_to_dict(self, index=self._given, top_k=self._top_k, options=self._options)

    @component.output_types(documents=list[Document])
    def run(
        self, query: str = "", query_embedding: list[float] | None = None, top_k: int | None = None
    ) -> dict[str, Any]:
        options: dict[str, Any] = self._options | {"size": top_k or self._top_k}
        hits = self._index.search(query, vector=query_embedding, **options)
        documents = []
        for hit in hits:
            meta = {key: value for key, value in own_fields(hit).items() if key not in _HAYSTACK_FIELDS}
            documents.append(Document(id=hit.id, content=hit.text, meta=meta | figures(hit), score=hit.score))
        return {"documents": documents}


@component
class FdidxContextBuilder:
    """Gives the text of `fdidx.context` as `context`, and a document for each of its sources."""

    def __init__(self, words: int = 300) -> None:
        self.words = words

    @component.output_types(context=str, documents=list[Document])
    def run(self, query: str, documents: list[Document], words: int | None = None) -> dict[str, Any]:
        context, sources = cited(query, documents, _record, self.words if words is None else words)
        quoted = [
            Document(content=source.text, meta=first.meta | citation(source), score=first.score)
            for source, first in sources
        ]
        return {"context": context.text, "documents": quoted}


def _record(document: Document) -> Json:
    return {"id": document.id, "text": document.content or "", "meta": document.meta}
