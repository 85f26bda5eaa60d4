"""Filters such as `year>=2015`, as query DSL."""

import re

from fdidx.cluster.layout import Layout
from fdidx.errors import FdidxError
from fdidx.query.options import Filter
from fdidx.records import Json, tier

_EXPRESSION = re.compile(r"\s*([^=!<>]*[^=!<>\s])\s*(!=|>=|<=|=|>|<)\s*(.*\S)\s*", re.DOTALL)
_RANGES = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}


def compile_filter(layout: Layout, filter: Filter) -> Json | None:
    """One query for all the conditions. Several `=` on one field mean any of them."""
    clauses: list[Json] = []
    choices: dict[str, list[Json]] = {}
    for item in [filter] if isinstance(filter, str | dict) else filter or ():
        if isinstance(item, dict):
            clauses += [item] if item else []
            continue
        if not (match := _EXPRESSION.fullmatch(item)):
            raise FdidxError(f"Cannot read the filter {item!r}. Write it like source=NEWS or year>=2015.")
        name, operator, value = match.groups()
        clause = _condition(layout, name, operator, value)
        if operator == "=":
            choices.setdefault(name, []).append(clause)
        else:
            clauses.append({"bool": {"must_not": clause}} if operator == "!=" else clause)
    clauses += [{"bool": {"should": either}} for either in choices.values()]
    return {"bool": {"filter": clauses}} if clauses else None


def _condition(layout: Layout, name: str, operator: str, value: str) -> Json:
    if name == "source" and (layout.profile.owned or name not in layout.fields):
        if operator not in _RANGES:  # A tier that is newer than the index is stored as the user spelled it.
            return {"terms": {"fd.source": sorted({tier(value), value})}}
        name = "fd.source"
    field = layout.fields.get(name)
    if field is None:
        if not layout.profile.owned:
            raise FdidxError(f"{layout.name} has no field {name!r} to filter on.")
        if operator in _RANGES:
            raise FdidxError(f"{name!r} can be filtered only with = and !=. Ranges work on year and fd.z.")
        return {"term": {"fd.tags": f"{name}={value}"}}
    if operator in _RANGES:
        return {"range": {name: {_RANGES[operator]: value}}}
    if field.get("type") != "text":
        return {"term": {name: value.lower() if name == "doi" and layout.profile.owned else value}}
    if "keyword" in field.get("fields", {}):
        return {"term": {f"{name}.keyword": value}}
    return {"match_phrase": {name: value}}
