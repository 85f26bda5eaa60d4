"""Retrieved texts, with what their fields say of where they come from."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from fdidx.cluster.profile import DEFAULT_AUTHORITY, Profile
from fdidx.cluster.source import text_of
from fdidx.errors import FdidxError
from fdidx.query.hits import Hit
from fdidx.records import CHUNK_MARK, TIERS, Json, has_retracted_title, is_true, tier

Text = str | Mapping[str, Any] | Hit
"""A text that has been retrieved: alone, as a record, or as a hit."""

SourceKey = tuple[str, str, str]

MOST_TEXTS = 1_000
MOST_CHARACTERS = 10_000_000

_KNOWN_EMBEDDER = "all-MiniLM-L6-v2"
_TEXT_FIELDS = ("text", "page_content", "content", "abstract")
_YEAR_FIELDS = ("year", "publication_year", "pub_year", "publication_date", "published")
_YEAR = re.compile(r"(?<!\d)(?:1[89]|20)\d\d(?!\d)")
# LlamaIndex's, Haystack's, and that of LangChain's ParentDocumentRetriever.
_PARENT_FIELDS = ("ref_doc_id", "source_id", "doc_id")
_FILE_OR_URL = re.compile(r"[/\\]|\.[A-Za-z]\w{1,4}$")
_START_FIELDS = ("start_index", "start_char_idx", "split_idx_start")
_COUNT_FIELDS = ("page", "chunk_index", "chunk")
_LLAMAINDEX_START = re.compile(r'"start_char_idx": (\d+)')
_LAST_NUMBER = re.compile(r"(?<![^\W_])\d{1,9}$")


@dataclass(frozen=True, slots=True, eq=False)
class Chunk:
    id: str
    parent: str
    """The document to cite. It may be the chunk itself."""
    title: str
    text: str
    year: int | None
    tier: str | None
    tier_inferred: bool
    authority: float
    retracted: bool
    place: tuple[float, ...]
    """Puts a document's chunks in reading order, as far as that is known."""
    is_first: bool
    """Whether it is known to begin its document."""
    cosine: float | None = None
    """With the question, if the embedder is one whose cosines are known to say how near that is."""
    index: str = ""

    @classmethod
    def of_hit(cls, hit: Hit, index: str = "", profile: Profile | None = None) -> Self:
        """The profile tells its parent field, and whether its cosine is of a known embedder."""
        fields, parent = _flat(hit.fields), hit.parent
        if profile and parent == hit.chunk_id:  # It may not have been enriched yet.
            parent = text_of(hit.fields, profile.parent_field).strip() or parent
        return cls(
            id=hit.chunk_id,
            parent=_parent(hit.chunk_id, parent, hit.source, fields),
            title=hit.title,
            text=hit.text,
            year=_year(fields),
            tier=hit.source,
            tier_inferred=hit.source_inferred,
            authority=hit.authority,
            retracted=hit.status == "retracted" or _is_retracted(hit.title, fields),
            place=_place(hit.chunk_id, fields),
            is_first=_is_first(fields),
            cosine=hit.cosine if profile and _KNOWN_EMBEDDER in (profile.embedder or "") else None,
            index=index,
        )

    @classmethod
    def of_record(cls, record: Mapping[str, Any], number: int) -> Self:
        """It may hold fdidx's own fields: as the index stores them, or as the retrievers pass them on."""
        fields = _flat(record)
        if isinstance(fields.get("fd"), dict):
            fields |= {f"fd_{name}": value for name, value in fields["fd"].items()}
        text = next((fields[name] for name in _TEXT_FIELDS if name in fields), None)
        if not isinstance(text, str):
            raise FdidxError(f"Record {number} of `texts` has no text. Put it under one of {', '.join(_TEXT_FIELDS)}.")
        name, title = _first(fields, "fd_chunk_id", "id", "_id") or f"text-{number}", _first(fields, "title")
        ours = _first(fields, "fd_document", "fd_parent", "parent")
        given = _first(fields, "fd_source") or tier(_first(fields, "tier")) or _known_tier(fields)
        inferred = _first(fields, "fd_inferred_source")
        return cls(
            id=name,
            parent=_parent(name, ours, given, fields),
            title=title,
            text=text,
            year=_year(fields),
            tier=given or inferred or None,
            tier_inferred=is_true(_first(fields, "fd_source_inferred", "source_inferred")) if given else bool(inferred),
            authority=DEFAULT_AUTHORITY.get(given or inferred, 1.0),
            retracted=fields.get("fd_status") == "retracted" or _is_retracted(title, fields),
            place=_place(name, fields),
            is_first=_is_first(fields),
        )

    @property
    def source_key(self) -> SourceKey:
        """Chunks are never joined by their title, but one that differs shows that a parent is not one paper."""
        return self.index, self.parent, self.title

    def may_be_one_paper_with(self, other: "Chunk") -> bool:
        """Also where one has no title, or has "RETRACTED" before it."""
        has_its_title = self.title in other.title or other.title in self.title
        return (self.index, self.parent) == (other.index, other.parent) and has_its_title


def chunks_of(texts: Iterable[Text]) -> list[Chunk]:
    """The user's own texts, in their order."""
    if isinstance(texts, str | Mapping) or not isinstance(texts, Iterable):
        raise FdidxError("`texts` must be a list of texts, the best first.")
    chunks, characters = [], 0
    for chunk in _each_chunk(texts):
        chunks.append(chunk)
        characters += len(chunk.text)
        if len(chunks) > MOST_TEXTS or characters > MOST_CHARACTERS:
            limit = f"{MOST_TEXTS:,} texts and {MOST_CHARACTERS:,} characters"
            raise FdidxError(f"`texts` is limited to {limit}. Index these, and let fdidx retrieve from them.")
    return chunks


def _each_chunk(texts: Iterable[Text]) -> Iterator[Chunk]:
    for number, text in enumerate(texts, 1):
        if isinstance(text, Hit):
            yield Chunk.of_hit(text)
        elif isinstance(text, str | Mapping):
            yield Chunk.of_record({"text": text} if isinstance(text, str) else text, number)
        else:
            raise FdidxError(f"Each of `texts` must be a string, a dict or a Hit, not {type(text).__name__}.")


def _flat(fields: Mapping[str, Any]) -> Json:
    """In lower case, and with those that a framework keeps in an object of their own."""
    nested = [fields[name] for name in ("metadata", "meta", "_source") if isinstance(fields.get(name), Mapping)]
    flat = {name: value for each in nested for name, value in _flat(each).items()}
    return flat | {str(name).lower(): value for name, value in fields.items() if value is not None}


def _first(fields: Json, *names: str) -> str:
    """The first of these that has a value. LlamaIndex stores a missing one as the word None, and pandas as NaN."""
    present = (fields[name] for name in names if name in fields and not isinstance(fields[name], dict | list))
    found = (str(value).strip() if isinstance(value, str) else str(value).removesuffix(".0") for value in present)
    return next((value for value in found if value not in ("", "None", "nan")), "")


def _parent(name: str, ours: str, own_tier: str | None, fields: Json) -> str:
    """fdidx's parent, else the framework's, else the record itself."""
    record = name.partition(CHUNK_MARK)[0]
    if parent := ours if ours not in ("", record) else _first(fields, *_PARENT_FIELDS):
        return parent
    file = _first(fields, "source")  # LangChain's loaders put the file there, and users often a database's name.
    if file == own_tier or not _FILE_OR_URL.search(file):
        return record
    row = _first(fields, "row", "seq_num")  # Then the file holds many documents.
    return f"{file}#{row}" if row else file


def _known_tier(fields: Json) -> str:
    named = tier(_first(fields, "source"))
    return named if named in TIERS else ""


def _year(fields: Json) -> int | None:
    found = (_YEAR.search(str(fields[name])) for name in _YEAR_FIELDS if name in fields)
    return next((int(year[0]) for year in found if year), None)


def _is_retracted(title: str, fields: Json) -> bool:
    return has_retracted_title(title) or is_true(_first(fields, "retracted", "is_retracted"))


def _starts(fields: Json) -> list[int]:
    """Where a framework says that the chunk begins, in characters."""
    stored = _LLAMAINDEX_START.search(_first(fields, "_node_content"))
    return [int(stored[1])] if stored else [fields[n] for n in _START_FIELDS if isinstance(fields.get(n), int)]


def _place(name: str, fields: Json) -> tuple[float, ...]:
    counts = [fields[each] for each in _COUNT_FIELDS if isinstance(fields.get(each), int | float)]
    record, _, our_number = name.partition(CHUNK_MARK)
    numbers = (_LAST_NUMBER.search(each) for each in (record, our_number))
    return *counts, *_starts(fields), *(int(number[0]) if number else 0 for number in numbers)


def _is_first(fields: Json) -> bool:
    return _starts(fields) == [0] and not fields.get("page")
