"""One field's value, in the form that its role needs. Each raises ValueError with what to tell the user."""

import math
from contextlib import suppress

import numpy as np
import orjson

from fdidx.columns import bibliographic
from fdidx.indexer.readers.limits import ID_BYTES, NESTING, RECORD_CHARACTERS, TOO_BIG, TOO_DEEP
from fdidx.records import CHUNK_MARK, Json, Vector, as_vector, is_true


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_text(found: Json, role: str) -> str:
    value = found.get(role, "")
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        value = "\n".join(value)
    if role != "text" and isinstance(value, int | float):
        value = str(value)
    if not isinstance(value, str):
        raise ValueError(f"the {role} must be text, not {type(value).__name__}")
    return value.strip().replace("\r\n", "\n") if "\r" in value else value.strip()


def as_id(value: object) -> str:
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


def fits(role: str, value: object) -> bool:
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


def checked_vector(value: object) -> Vector:
    with suppress(orjson.JSONDecodeError):  # In a table, it is JSON in a cell.
        vector = as_vector(orjson.loads(value) if isinstance(value, str) else value)
        if vector is not None:
            return vector
    raise ValueError("the field embedding or vector must be a list of finite numbers, not all zero")


def storable(value: object, depth: int) -> object:
    if depth > NESTING:
        raise ValueError(TOO_DEEP)
    if isinstance(value, dict):
        return {str(key): storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item, depth + 1) for item in value]
    if value is None or isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return str(value)


def in_order(index: Json | str) -> str:
    """The text of OpenAlex's inverted index, which lists the places of each word. A table holds it as JSON."""
    try:
        places: Json = orjson.loads(index) if isinstance(index, str) else index
        words = sorted((int(place), word) for word in places for place in places[word] or ())
    except (TypeError, ValueError, OverflowError, IndexError):
        raise ValueError("abstract_inverted_index must give each word a list of places") from None
    if sum(len(word) for _, word in words) > RECORD_CHARACTERS:
        raise ValueError(TOO_BIG)
    return " ".join(word for _, word in words)
