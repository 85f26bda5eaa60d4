"""Filtering on a field that OpenSearch has mapped: by a query that is exact for its type, or not at all."""

import re

from fdidx.cluster.layout import ConcreteIndex, Layout
from fdidx.errors import FdidxError
from fdidx.query.conditions import BOUNDS, Compares, Equals, Exists, FieldTest
from fdidx.records import Json
from fdidx.tags import Value, as_number, as_text

NOTHING: Json = {"match_none": {}}

_WHOLE_TEXT = ("keyword", "constant_keyword", "wildcard", "flat_object")
_TYPED = """boolean byte date date_nanos double float half_float integer ip long scaled_float short unsigned_long
version""".split()
_SIGNS = {bound: sign for sign, bound in BOUNDS.items()}
# A range of keywords would put 10 before 9. Java would read 5d as a number.
_AS_NUMBERS = """for (def text : doc[params.field]) {
  if (text.isEmpty() || !Character.isDigit(text.charAt(text.length() - 1))) { continue }
  try { if (Double.parseDouble(text) %s params.bound) { return true } } catch (NumberFormatException e) {}
}
return false"""


def any_of(*clauses: Json) -> Json:
    return {"bool": {"should": list(clauses)}} if clauses else NOTHING


def all_of(*clauses: Json) -> Json:
    return {"bool": {"filter": list(clauses)}}


def none_of(*clauses: Json) -> Json:
    return {"bool": {"must_not": list(clauses)}}


def mapped_clause(layout: Layout, test: FieldTest, negated: bool) -> Json:
    """The documents that pass a test. Each index behind an alias is asked in the way that its mapping needs."""
    require_indexed(layout, test.field)
    clauses = {index.name: _in_index(index, test, negated) for index in layout.indexes}
    first, *others = clauses.values()
    if all(other == first for other in others):
        return first
    return any_of(*(all_of({"term": {"_index": name}}, clause) for name, clause in clauses.items()))


def require_indexed(layout: Layout, name: str) -> None:
    """Refuse a field that no query can see. To exclude by it would exclude nothing."""
    for index in layout.indexes:
        if not index.searchable_field(name) and index.leaves_unindexed(name):
            hint = " Write the filter as a string, such as dept!=HR." if layout.profile.owned else ""
            raise FdidxError(f"{index.name} does not index the field {name!r}, so a query cannot filter on it.{hint}")
    if not any(index.searchable_field(name) for index in layout.indexes):
        raise unknown_field(layout, name)


def unknown_field(layout: Layout, name: str) -> FdidxError:
    return FdidxError(f"{layout.name} has no field {name!r} to filter on.{layout.suggestion(name)}")


def _in_index(index: ConcreteIndex, test: FieldTest, negated: bool) -> Json:
    name, field = test.field, index.searchable_field(test.field)
    if not field:
        return NOTHING
    clause = _for_type(name, field, test, negated)
    return {"nested": {"path": field["nested"], "query": clause}} if field["nested"] else clause


def _for_type(name: str, field: Json, test: FieldTest, negated: bool) -> Json:
    kind = field.get("type", "object")
    if isinstance(test, Exists) and kind in (*_TYPED, "text"):
        return {"exists": {"field": name}}
    if kind == "flat_object" and isinstance(test, Compares):
        raise FdidxError(f"{name} is in a flat object, which holds only text, so a range on it could not be exact.")
    if kind in _WHOLE_TEXT:
        return _on_whole_text(name, field, test, negated)
    if kind.startswith("date") and "format" not in field and not isinstance(test, Exists):
        return _on_dates(name, test)
    if kind in _TYPED and isinstance(test, Equals):
        return {"terms": {name: [as_text(value) for value in test.values]}}
    if kind in _TYPED and isinstance(test, Compares):
        return {"range": {name: {test.bound: as_text(test.value)}}}
    for part, inner in field.get("fields", {}).items():
        if inner.get("type") in _WHOLE_TEXT:
            return _on_whole_text(f"{name}.{part}", inner, test, negated)
    raise FdidxError(
        f"{name} is mapped as {kind}, which does not hold whole values, so a filter on it could not be exact. "
        "Filter on a keyword, a number or a date, or pass a query of your own."
    )


def _on_dates(name: str, test: Equals | Compares) -> Json:
    """A year or a month stands for the whole of it. OpenSearch would take its first day."""

    def whole(value: Value) -> str:
        text = as_text(value)
        return text + ("||/y" if re.fullmatch(r"\d{4}", text) else "||/M" if re.fullmatch(r"\d{4}-\d\d", text) else "")

    if isinstance(test, Compares):
        return {"range": {name: {test.bound: whole(test.value)}}}
    return any_of(*({"range": {name: {"gte": whole(value), "lte": whole(value)}}} for value in test.values))


def _on_whole_text(name: str, field: Json, test: FieldTest, negated: bool) -> Json:
    longest = field.get("ignore_above")
    if isinstance(test, Equals):
        texts = sorted({text for value in test.values for text in _spellings(value)})
        if longest is not None and any(len(text.encode("utf-16-le", "replace")) > 2 * longest for text in texts):
            raise _too_long(name, longest)
        return {"terms": {name: texts}}
    if isinstance(test, Compares) and (bound := as_number(test.value)) is not None:
        script = {"source": _AS_NUMBERS % _SIGNS[test.bound], "params": {"field": name, "bound": float(bound)}}
        return {"script": {"script": script}}
    if longest is not None and negated:
        raise _too_long(name, longest)
    return {"exists": {"field": name}} if isinstance(test, Exists) else {"range": {name: {test.bound: test.value}}}


def _spellings(value: Value) -> list[str]:
    """A keyword field keeps JSON's 5.0 and 5 apart."""
    if isinstance(value, str) and value != value.strip():
        return [value]
    text = as_text(value)
    if text in ("true", "false"):
        return [text, text.title(), text.upper()]
    given = [value] if isinstance(value, str) else []
    return [*given, text, f"{text}.0"] if as_text(f"{text}.0") == text else [*given, text]


def _too_long(name: str, longest: int) -> FdidxError:
    return FdidxError(
        f"{name} does not index values of over {longest} characters, so this filter could not be exact. "
        "Filter on another field, or raise its ignore_above and reindex."
    )
