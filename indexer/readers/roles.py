"""Which of a record's fields is its id, its text and so on."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from fdidx.columns import NAMES, bare
from fdidx.indexer.readers.exporters import ENVELOPES, EXPORTERS, Exporter
from fdidx.records import Json

CHOSEN_ROLES = ("id", "title", "text", "source")
"""Those that an option can name a field for."""

_NO_EXPORTER = Exporter((), {})
_SIGNS = [(frozenset(map(bare, sign.split(","))), each) for each in EXPORTERS.values() for sign in each.signs]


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

    def chosen(self, role: str) -> str | None:
        """The field that the user has named for a role."""
        return getattr(self, f"{role}_field") if role in CHOSEN_ROLES else None


class Field(NamedTuple):
    key: str
    inner: tuple[str, ...]
    """The bare names that lead from the key's object to the value."""
    moves: bool
    """Whether the role takes the field's place. If not, it also stays under its own name."""

    def value_in(self, record: Json) -> object:
        return _dig(record[self.key], self.inner)


class Roles(NamedTuple):
    fields: dict[str, list[Field]]
    """For each role, the fields that may hold it, best first."""
    is_export: bool
    """Whether a database wrote the record."""


@lru_cache(maxsize=256)
def roles(keys: tuple[str, ...], options: ReadOptions) -> Roles:
    """The roles in a record that has these keys."""
    by_name: dict[str, list[str]] = {}
    for key in keys:
        by_name.setdefault(bare(str(key)), []).append(key)
    exporter = next((each for sign, each in _SIGNS if by_name.keys() >= sign), _NO_EXPORTER)
    found = {}
    for role in NAMES | exporter.names:
        fields = []
        for name in _names(role, exporter, options):
            first, *inner = map(bare, name.split("."))
            moves = role in CHOSEN_ROLES or bare(name) in (*NAMES.get(role, ()), "source")
            fields += [Field(key, (), moves) for key in by_name.get(bare(name), ())]
            fields += [Field(key, tuple(inner), False) for key in by_name.get(first, ()) if inner]
        if fields:
            found[role] = fields
    return Roles(found, exporter is not _NO_EXPORTER)


def unwrapped(record: Json) -> Json:
    """A record with the fields of its envelopes lifted out. Those whose names are taken stay where they are."""
    if "lc" in record and isinstance(record.get("kwargs"), dict):  # Its own `id` is a class's path.
        record = record["kwargs"]
    for envelope in ("_source", "metadata"):
        if isinstance(inner := record.get(envelope), dict):
            outer = {key: value for key, value in record.items() if key != envelope}
            clashes = {key: value for key, value in inner.items() if key in outer}
            # Of two fields for one role, the first is used, and a hit's `_id` must beat its source's `id`.
            record = (outer | inner if envelope == "_source" else inner) | outer
            record |= {envelope: clashes} if clashes else {}
    return record


def _names(role: str, exporter: Exporter, options: ReadOptions) -> list[str]:
    if chosen := options.chosen(role):
        return _inside_envelopes(chosen)
    names = [*exporter.names.get(role, ()), *NAMES.get(role, ())]
    ruled_out = set(map(bare, exporter.not_ids)) if role == "id" else set()
    if role == "source" and exporter is not _NO_EXPORTER:
        ruled_out = {"sourcetype"} | ({"source"} & set(map(bare, exporter.names.get("journal", ()))))
    if options.parent_field and role in ("id", "source"):  # Such as doc_id, which all of a document's chunks share.
        ruled_out.add(bare(options.parent_field.removeprefix("metadata.")))
    return [name for name in names if bare(name) not in ruled_out]


def _inside_envelopes(name: str) -> list[str]:
    """A dotted name, and what it becomes as each envelope is opened."""
    first, _, rest = name.partition(".")
    return [name, *_inside_envelopes(rest)] if rest and first in ENVELOPES else [name]


def _dig(value: object, names: tuple[str, ...]) -> object:
    if not names:
        return value
    if isinstance(value, list):
        return [found for item in value if (found := _dig(item, names)) is not None] or None
    inner = value.items() if isinstance(value, dict) else ()
    return next((_dig(item, names[1:]) for key, item in inner if bare(key) == names[0]), None)
