"""From a record of any format to a Document."""

import hashlib
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import orjson

from fdidx.cluster.source import values
from fdidx.columns import NAMES, bare, bibliographic
from fdidx.indexer.readers.citations import is_retracted, names_a_place, tier_of
from fdidx.indexer.readers.limits import ID_BYTES, NESTING, RECORD_CHARACTERS, TOO_BIG, TOO_DEEP
from fdidx.indexer.readers.roles import Field, ReadOptions, Roles, roles, unwrapped
from fdidx.records import (
    ABSTRACT,
    CHUNK_MARK,
    EVIDENCE_TIERS,
    EXPORT,
    PASSAGE,
    SCIENTIFIC_PMC,
    TIERS,
    Deletion,
    Document,
    Json,
    Problem,
    Vector,
    as_vector,
    is_true,
    tier,
)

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
    if is_true(_storable(fields.pop("source_inferred", None), 1)):  # As `score` prints it. A guess is not a label.
        fields.pop("source", None)
    layout = roles(tuple(fields), options)
    found, taken, others = _sorted_out(fields, layout)
    found |= record.hints or {}
    known = bibliographic(found)
    if all(isinstance(found.get(role), list) for role in ("title", "text")) and len(found["title"]) > 1:
        raise ValueError("its title and text are lists, like columns. Write one object for each record")
    name, title, text = _id(found.get("id")), _text(found, "title"), _text(found, "text")
    retracted = is_retracted(known, found, title)
    is_abstract = "text" in taken and "abstract" in bare(taken["text"].key)
    precedence = record.precedence or _precedence(layout, found, is_abstract or name == known.get("pmid"))

    if not text or _NO_ABSTRACT.fullmatch(text[:60]):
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
    source = options.source or _text(found, "source")
    try:
        orjson.dumps([name, title, text, source, known, others])
    except TypeError:
        raise ValueError("not UTF-8. Save it as UTF-8, or name its encoding: `encoding='cp1252'`") from None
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
        vector=_vector(found["vector"]) if "vector" in found else None,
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
    fields = fields | {key: _storable(fields[key], 1) for key in nested}
    found: Json = {}
    taken: dict[str, Field] = {}
    unfit: Json = {}
    for role, candidates in layout.fields.items():
        for field in candidates:
            if _blank(value := field.value_in(fields)):
                continue
            if _fits(role, value):
                taken[role], found[role] = field, value
                unfit.pop(role, None)
                break
            if field.moves and role not in unfit:  # Such as the year "in press".
                taken[role], unfit[role] = field, value
    if "text" in found and bare(taken["text"].key) == "abstractinvertedindex":
        found["text"] = _in_order(found["text"])
    moved = {field.key for field in taken.values() if field.moves}
    others = {str(key): _storable(value, 1) for key, value in fields.items() if key not in moved and not _blank(value)}
    if unfit:
        others["extra"] = _storable(unfit | ({"extra": others["extra"]} if "extra" in others else {}), 1)
    return found, taken, others


def _precedence(layout: Roles, found: Json, is_whole_paper: bool) -> int:
    if layout.is_export:
        version = re.fullmatch(r"[0-9]{1,3}", str(found.get("version")))
        return EXPORT + (int(version[0]) if version else 0)
    return ABSTRACT if is_whole_paper else PASSAGE


def _in_order(index: Json | str) -> str:
    """The text of OpenAlex's inverted index, which lists the places of each word. A table holds it as JSON."""
    try:
        places: Json = orjson.loads(index) if isinstance(index, str) else index
        words = sorted((int(place), word) for word in places for place in places[word] or ())
    except (TypeError, ValueError, OverflowError, IndexError):
        raise ValueError("abstract_inverted_index must give each word a list of places") from None
    if sum(len(word) for _, word in words) > RECORD_CHARACTERS:
        raise ValueError(TOO_BIG)
    return " ".join(word for _, word in words)


def no_text_hint(keys: Iterable[str]) -> str:
    return f"Its fields are {', '.join(map(str, list(keys)[:12]))}; name the one that holds the text with `text_field`"


def content_id(title: str, text: str) -> str:
    return hashlib.sha256(" ".join(f"{title} {text}".split()).encode()).hexdigest()[:20]


def _blank(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and math.isnan(value))


def _text(found: Json, role: str) -> str:
    value = found.get(role, "")
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        value = "\n".join(value)
    if role != "text" and isinstance(value, int | float):
        value = str(value)
    if not isinstance(value, str):
        raise ValueError(f"the {role} must be text, not {type(value).__name__}")
    return value.strip().replace("\r\n", "\n") if "\r" in value else value.strip()


def _id(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if value is not None and (isinstance(value, bool) or not isinstance(value, str | int)):
        raise ValueError(f"the id must be text or a whole number, not {str(value)[:40]}")
    name = "" if value is None else str(value).strip()
    if len(name.encode(errors="replace")) > ID_BYTES:
        raise ValueError(f"the id is over {ID_BYTES} bytes. Name another with `id_field`")
    if CHUNK_MARK in name:
        raise ValueError(f"the id {name} has '{CHUNK_MARK}', which marks the parts of long documents. Rename it")
    return name


def _fits(role: str, value: object) -> bool:
    match role:
        case "pmid" | "doi" | "year" | "journal":
            return bool(bibliographic({role: value}))
        case "source":
            return isinstance(value, str | int | float)
        case "vector":
            return isinstance(value, list | tuple | np.ndarray) or (isinstance(value, str) and value.lstrip()[0] == "[")
        case "retracted":
            return is_true(value) or str(value).strip().lower() in ("0", "0.0", "false", "no", "n")
    return True


def _vector(value: object) -> Vector:
    with suppress(orjson.JSONDecodeError):  # In a table, it is JSON in a cell.
        vector = as_vector(orjson.loads(value) if isinstance(value, str) else value)
        if vector is not None:
            return vector
    raise ValueError("the field embedding or vector must be a list of finite numbers, not all zero")


def _storable(value: object, depth: int) -> object:
    if depth > NESTING:
        raise ValueError(TOO_DEEP)
    if isinstance(value, dict):
        return {str(key): _storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item, depth + 1) for item in value]
    if value is None or isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return str(value)
