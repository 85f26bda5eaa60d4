"""From a record of any format to a Document."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from fdidx.cluster.source import values
from fdidx.columns import NAMES, bare, bibliographic
from fdidx.indexer.readers.citations import is_retracted, names_a_place, tier_of
from fdidx.indexer.readers.field_values import as_id, as_text, checked_vector, fits, in_order, is_blank, storable
from fdidx.indexer.readers.limits import RECORD_CHARACTERS, TOO_BIG
from fdidx.indexer.readers.roles import Field, ReadOptions, Roles, roles, unwrapped
from fdidx.records import (
    ABSTRACT,
    EVIDENCE_TIERS,
    EXPORT,
    PASSAGE,
    SCIENTIFIC_PMC,
    TIERS,
    Deletion,
    Document,
    Json,
    Problem,
    is_true,
    tier,
)

_PLACEHOLDER = 60
_NO_ABSTRACT = re.compile(
    r"\W*(?:no abstract(?: is)?(?: available| provided)?|abstract (?:is )?(?:not |un)available)\W*", re.IGNORECASE
)


class Record(NamedTuple):
    place: str
    values: Json
    precedence: int = PASSAGE
    """A bibliographic format knows it. For the others, the record's fields tell."""
    hints: Json | None = None
    """Values by role that bear on its tier, and are not stored."""


@dataclass(frozen=True, slots=True)
class NoAbstract(Problem):
    """A citation with no text, which is normal."""

    failed: bool = False
    ids: tuple[str, ...] = ()
    """Those that it would go by."""
    retracted: Document | None = None
    """The paper, with no text, if the record says that it is retracted."""


Item = Document | Deletion | Problem


def parent_in(fields: Json, parent_field: str | None) -> str | None:
    """The parent that a document's fields name. The field's name matches as a column's does."""
    if not parent_field:
        return None
    if not (found := values(fields, parent_field)):
        name = bare(parent_field.removeprefix("metadata."))
        spellings = {name, *(role for role in ("pmid", "doi") if name in NAMES[role])}
        found = [value for key in fields if bare(key) in spellings for value in values(fields[key], "")]
    first = next(iter(found), None)
    if isinstance(first, float) and first.is_integer():
        first = int(first)
    return (str(first).strip() or None) if isinstance(first, str | int | float) else None


def document(record: Record, file: str, options: ReadOptions) -> Item:
    """What a record stands for. `file` is the full path that it came from, if any."""
    try:
        return _document(record, file, options)
    except ValueError as error:
        return Problem(record.place, f"{error}.")


def _document(record: Record, file: str, options: ReadOptions) -> Item:
    fields = dict(unwrapped(record.values))
    if is_true(storable(fields.pop("source_inferred", None), 1)):  # As `score` prints it. A guess is not a label.
        fields.pop("source", None)
    layout = roles(tuple(fields), options)
    found, taken, others = _sorted_out(fields, layout)
    found |= record.hints or {}
    known = bibliographic(found)
    if all(isinstance(found.get(role), list) for role in ("title", "text")) and len(found["title"]) > 1:
        raise ValueError("its title and text are lists, like columns. Write one object for each record")
    name, title, text = as_id(found.get("id")), as_text(found, "title"), as_text(found, "text")
    source = options.source or as_text(found, "source")
    try:
        orjson.dumps([name, title, text, source, known, others])
    except TypeError:
        raise ValueError("not UTF-8. Save it as UTF-8, or name its encoding: `encoding='cp1252'`") from None
    retracted = is_retracted(known, found, title)
    is_abstract = "text" in taken and "abstract" in bare(taken["text"].key)
    precedence = record.precedence or _precedence(layout, found, is_abstract or name == known.get("pmid"))

    if not text or (len(text) < _PLACEHOLDER and _NO_ABSTRACT.fullmatch(text)):
        if not (text or precedence >= EXPORT or known.keys() - {"year"}):
            raise ValueError(f"no text{f' in {name}' if name else ''}. {no_text_hint(record.values)}")
        ids = (name,) if name else tuple(known[key] for key in ("pmid", "doi") if key in known)
        paper = Document(name, title, "", fields=known, place=record.place, precedence=precedence)
        message = f"no abstract: {' '.join(ids[:1])} {title[:80]}"
        return NoAbstract(record.place, message, ids=ids, retracted=paper if retracted else None)
    if len(text) + len(title) > RECORD_CHARACTERS:
        raise ValueError(TOO_BIG)
    if options.id_field and not name:
        raise ValueError(f"no value for `id_field={options.id_field!r}`")
    derived = tier_of(known, found, title, text) or (SCIENTIFIC_PMC if record.precedence else None)
    if source and not (options.source or options.source_field or tier(source) in TIERS):
        is_a_databases = layout.is_export and bare(taken["source"].key) == "source"
        if is_a_databases or names_a_place(source) or derived in EVIDENCE_TIERS:
            others, source = others | {"source": source}, ""
    parent = parent_in(others | known, options.parent_field)
    is_chunk = parent and precedence < EXPORT  # Its PMID or DOI is the parent's.
    return Document(
        id=name or (None if is_chunk else known.get("pmid") or known.get("doi")) or content_id(title, text),
        title=title,
        text=text,
        source=tier(source) if source else derived,
        retracted=retracted,
        fields=others | known,
        vector=checked_vector(found["vector"]) if "vector" in found else None,
        file=file,
        place=record.place,
        named=bool(name),
        precedence=precedence,
        parent=parent,
    )


def _sorted_out(fields: Json, layout: Roles) -> tuple[Json, dict[str, Field], Json]:
    """A record's values by role, the fields that they came from, and its other fields."""
    vectors = {field.key for field in layout.fields.get("vector", ())}
    nested = (key for key, value in fields.items() if isinstance(value, dict | list | tuple) and key not in vectors)
    fields = fields | {key: storable(fields[key], 1) for key in nested}
    found: Json = {}
    taken: dict[str, Field] = {}
    unfit: Json = {}
    for role, candidates in layout.fields.items():
        for field in candidates:
            if is_blank(value := field.value_in(fields)):
                continue
            if fits(role, value):
                taken[role], found[role] = field, value
                unfit.pop(role, None)
                break
            if field.moves and role not in unfit:  # Such as the year "in press".
                taken[role], unfit[role] = field, value
    if "text" in found and bare(taken["text"].key) == "abstractinvertedindex":
        found["text"] = in_order(found["text"])
    moved = {field.key for field in taken.values() if field.moves}
    others = {str(key): storable(value, 1) for key, value in fields.items() if key not in moved and not is_blank(value)}
    if unfit:
        others["extra"] = storable(unfit | ({"extra": others["extra"]} if "extra" in others else {}), 1)
    return found, taken, others


def _precedence(layout: Roles, found: Json, is_whole_paper: bool) -> int:
    if layout.is_export:
        version = re.fullmatch(r"[0-9]{1,3}", str(found.get("version")))
        return EXPORT + (int(version[0]) if version else 0)
    return ABSTRACT if is_whole_paper else PASSAGE


def no_text_hint(keys: Iterable[str]) -> str:
    return f"Its fields are {', '.join(map(str, list(keys)[:12]))}; name the one that holds the text with `text_field`"


def content_id(title: str, text: str) -> str:
    return hashlib.sha256(" ".join(f"{title} {text}".split()).encode()).hexdigest()[:20]
