"""`fd.tags`: how an index of our own makes any field filterable, with no mapping to grow or clash.

A tag is `name=text`, `=name=number`, or a bare `name` that says that the field has a value.
"""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator

from fdidx.records import RESERVED, Json

Value = str | float | bool

COMPLETE = "="
"""Every document has this tag, unless format 1 or another program wrote it."""
MOST_COPIED = 10_000
"""The most values that a field passes on to later chunks. Each counts once for each name inside the field."""

_LONGEST = 256
_NUMBER = re.compile(r"[-+]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:[eE][-+]?\d{1,2})?", re.ASCII)
_PLAIN_KEY = re.compile(r"[^\W_][^.]{0,200}")
_NOT_TAGGED = frozenset(RESERVED) - {"title"}
_KEPT_IF_UNFIT = ("pmid", "doi", "year", "vector", "extra")


def is_plain(key: str) -> bool:
    """Whether a record's field keeps its place in `_source`. Any other goes under `extra`."""
    # OpenSearch reads dots and leading underscores in a key, even in a field that it does not index.
    return key not in RESERVED and bool(_PLAIN_KEY.fullmatch(key))


def tags_of(source: Json, *, for_later_chunks: bool = False) -> list[str]:
    """The tags of a document, from the `_source` of its first chunk."""
    by_field: dict[str, list[tuple[str, Value]]] = defaultdict(list)
    for key, item in _fields(source):
        by_field[_outermost(key)] += _leaves(normal_name(key), item)
    tags = {COMPLETE}
    for field, leaves in by_field.items():
        names = {name for name, _ in leaves}
        if for_later_chunks and len(leaves) * len(names) > MOST_COPIED:
            tags.add(left_out(field))
        else:
            tags.update(map(_short, names), (_tag(name, value) for name, value in leaves))
    return sorted(tags)


def matching(name: str, value: Value) -> list[str]:
    """The tags of a field that has this value. Text that reads as a number also stands for that number."""
    number = as_number(value)
    return [_tag(normal_name(name), each) for each in (as_text(value), number) if each is not None]


def present(name: str) -> str:
    """The tag of a field that has any value."""
    return _short(normal_name(name))


def left_out(name: str) -> str:
    """The tag of a chunk that lacks a field's tags, since they were too many."""
    return _short(f"=={_outermost(name)}")


def normal_name(name: str) -> str:
    """A field's name without letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_=-]", "", name.casefold())


def as_text(value: Value) -> str:
    """A value's one spelling. A table's TRUE and 5.0 are JSON's true and 5."""
    text = str(value).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    return text[:-2] if re.fullmatch(r"-?(?:0|[1-9]\d*)\.0", text) else text


def as_number(value: Value) -> float | None:
    """The number that a value is or spells. A whole one keeps every digit."""
    text = as_text(value)
    if not _NUMBER.fullmatch(text):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _fields(source: Json) -> Iterator[tuple[str, object]]:
    """Those that were moved under `extra` also come by their own names."""
    yield from ((key, item) for key, item in source.items() if key not in _NOT_TAGGED)
    if isinstance(extra := source.get("extra"), dict):
        yield from ((key, item) for key, item in extra.items() if key in _KEPT_IF_UNFIT or not is_plain(key))


def _leaves(name: str, item: object) -> Iterator[tuple[str, Value]]:
    if isinstance(item, dict):
        for key, inner in item.items():
            yield from _leaves(f"{name}.{normal_name(key)}", inner)
    elif isinstance(item, list):
        for inner in item:
            yield from _leaves(name, inner)
    elif isinstance(item, Value | int) and not _is_blank(item):
        yield name, item


def _is_blank(value: Value) -> bool:
    """JSON stores NaN as null."""
    return not value.strip() if isinstance(value, str) else not math.isfinite(value)


def _outermost(name: str) -> str:
    return normal_name(name).partition(".")[0]


def _tag(name: str, value: Value) -> str:
    if isinstance(value, str | bool):
        return _short(f"{name}={as_text(value)}")
    return _short(f"={name}={int(value) if value == int(value) else value}")


def _short(tag: str) -> str:
    return tag if len(tag) <= _LONGEST else hashlib.sha256(tag.encode(errors="replace")).hexdigest()
