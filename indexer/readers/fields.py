"""From a record of any format to a Document."""

import hashlib
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import orjson

from fdidx.cluster.source import values
from fdidx.columns import NAMES, bare, bibliographic
from fdidx.indexer.readers.citations import tier_of
from fdidx.indexer.readers.limits import ID_BYTES, NESTING, RECORD_CHARACTERS, TOO_BIG
from fdidx.records import (
    CHUNK_MARK,
    EVIDENCE_TIERS,
    TIERS,
    Deletion,
    Document,
    Json,
    Problem,
    Vector,
    as_vector,
    has_retracted_title,
    is_true,
    tier,
)

# In the Cochrane Library's and Embase's exports, "Source" is the journal.
_VENDOR_COLUMNS = frozenset({"centralid", "cochranereviewid", "authornames", "embaseaccessionid"})


@dataclass(frozen=True)
class ReadOptions:
    id_field: str | None = None
    title_field: str | None = None
    text_field: str | None = None
    source_field: str | None = None
    source: str | None = None
    """One tier for every record."""
    encoding: str | None = None
    parent_field: str | None = None


class Record(NamedTuple):
    place: str
    values: Json
    precedence: int = 0
    citation: bool = False
    """Whether its format is bibliographic, where a record without an abstract is normal."""


@lru_cache(maxsize=256)
def roles(keys: tuple[str, ...], options: ReadOptions) -> dict[str, list[str]]:
    """For each role, the keys that may hold it, best first."""
    names = dict(NAMES)
    by_name: dict[str, list[str]] = {}
    for key in keys:
        by_name.setdefault(bare(key), []).append(key)
    if not _VENDOR_COLUMNS.isdisjoint(by_name):
        names |= {"source": ("sourcetier", "tier"), "journal": (*NAMES["journal"], "source")}
    if options.parent_field:  # Such as doc_id, which all of a document's chunks share.
        parent = bare(options.parent_field.removeprefix("metadata."))
        names |= {role: tuple(name for name in names[role] if name != parent) for role in ("id", "source")}
    for role in ("id", "title", "text", "source"):
        if chosen := getattr(options, f"{role}_field"):
            names[role] = (bare(chosen),)
    found = {role: [key for name in each for key in by_name.get(name, ())] for role, each in names.items()}
    return {role: keys for role, keys in found.items() if keys}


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


def document(record: Record, file: str, options: ReadOptions) -> Document | Deletion | Problem:
    try:
        return _document(record, file, options)
    except ValueError as error:
        return Problem(record.place, f"{error}.")


def _document(record: Record, file: str, options: ReadOptions) -> Document | Deletion | Problem:
    rest = dict(record.values)
    if isinstance(nested := rest.get("metadata"), dict):  # BEIR and LangChain keep their fields there.
        del rest["metadata"]
        clashes = {key: value for key, value in nested.items() if key in rest}
        rest = nested | rest | ({"metadata": clashes} if clashes else {})
    if is_true(rest.pop("source_inferred", None)):  # As `score` prints it. A guess must not become a label.
        rest.pop("source", None)
    found: Json = {}
    used = set()
    for role, keys in roles(tuple(rest), options).items():
        if (key := next((key for key in keys if not _blank(rest[key])), None)) is not None:
            found[role] = rest[key]
            used.add(key)
    known = bibliographic(found)
    # A value that does not fit its role, such as the year "in press", stays among the other fields.
    unfit = {role: found.pop(role) for role in list(found) if not _fits(role, found[role], known)}
    others = {str(key): _storable(value, 1) for key, value in rest.items() if key not in used and not _blank(value)}
    if unfit:
        others["extra"] = _storable(unfit | ({"extra": others["extra"]} if "extra" in others else {}), 1)

    if all(isinstance(found.get(role), list) for role in ("title", "text")) and len(found["title"]) > 1:
        raise ValueError("its title and text are lists, like columns. Write one object for each record")
    name, title, text = _id(found.get("id")), _text(found, "title"), _text(found, "text")
    types = " ; ".join(known.get("publication_types", ())).lower()
    retracted = is_true(found.get("retracted")) or "retracted publication" in types or has_retracted_title(title)
    if not text:
        if retracted and "pmid" in known and record.precedence:
            return Deletion(known["pmid"])  # PubMed has taken the abstract down, so ours must go too.
        if record.citation or known.keys() - {"year"}:
            return Problem(record.place, f"no abstract: {name or known.get('pmid') or ''} {title[:80]}", False)
        raise ValueError(f"no text{f' in {name}' if name else ''}. {no_text_hint(record.values)}")
    if len(text) + len(title) > RECORD_CHARACTERS:
        raise ValueError(TOO_BIG)
    if options.id_field and not name:
        raise ValueError(f"no value for `id_field={options.id_field!r}`")
    source = options.source or _text(found, "source")
    try:
        orjson.dumps([name, title, text, source, known, others])
    except TypeError:
        raise ValueError("not UTF-8. Save it as UTF-8, or name its encoding: `encoding='cp1252'`") from None
    derived = tier_of(known, types, record.citation)
    # A column called "source" often names a database, and then says less than the publication type.
    if derived in EVIDENCE_TIERS and tier(source) not in TIERS and not (options.source or options.source_field):
        others, source = others | ({"source": source} if source else {}), ""
    parent = parent_in(others | known, options.parent_field)
    if parent and not name and not record.citation:
        name = content_id(title, text)  # Its PMID or DOI is the parent's.
    return Document(
        id=name or known.get("pmid") or known.get("doi") or content_id(title, text),
        title=title,
        text=text,
        source=tier(source) if source else derived,
        retracted=retracted,
        fields=others | known,
        vector=_vector(found["vector"]) if "vector" in found else None,
        file=file,
        place=record.place,
        named=bool(name),
        precedence=record.precedence or int("pmid" in known),
        parent=parent,
    )


def no_text_hint(keys: Iterable[str]) -> str:
    return f"Its fields are {', '.join(list(keys)[:12])}; name the one that holds the text with `text_field`"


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


def _fits(role: str, value: object, known: Json) -> bool:
    match role:
        case "pmid" | "doi" | "year":
            return role in known
        case "source":
            return isinstance(value, str | int | float)
        case "vector":
            return isinstance(value, list | tuple | np.ndarray) or str(value).lstrip().startswith("[")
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
        raise ValueError(f"the record is nested more than {NESTING} deep. Flatten it")
    if isinstance(value, dict):
        return {str(key): _storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item, depth + 1) for item in value]
    if value is None or isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return str(value)
