"""LangChain's filters: OpenSearch's query DSL, or metadata as most of its stores match it."""

from typing import Any

from fdidx.adapters.retrieving import compared, in_metadata
from fdidx.errors import FdidxError
from fdidx.query.conditions import BOUNDS, AllOf, AnyOf, Condition, Exists, Not, is_query, parse
from fdidx.records import Json

_OPERATORS = {"$eq": "==", "$ne": "!=", "$neq": "!=", "$in": "in", "$nin": "not in"}
_OPERATORS |= {f"${bound}": sign for sign, bound in BOUNDS.items()}


def condition(filter: Any) -> Condition:
    """Also takes what `Index.search` does."""
    if isinstance(filter, list | tuple):
        strings = [each for each in filter if isinstance(each, str)]
        return AllOf((parse(strings), *(condition(each) for each in filter if not isinstance(each, str))))
    if not isinstance(filter, dict):
        return parse(filter)
    if is_query(filter) and not any(map(_is_operator, [*filter, *next(iter(filter.values()))])):
        return filter
    return AllOf(tuple(_entry(key, value) for key, value in filter.items()))


def _is_operator(key: object) -> bool:
    return str(key).startswith("$")


def _entry(key: str, value: Any) -> Condition:
    match key, value:
        case "$and", list():
            return AllOf(tuple(map(condition, value)))
        case "$or", list():
            return AnyOf(tuple(map(condition, value)))
        case "$not", dict():
            return Not(condition(value))
    if _is_operator(key):
        raise FdidxError(f"Cannot read {key} in the filter. Give $and or $or a list, or $not one filter.")
    operators: Json = (
        value if value and isinstance(value, dict) else {"$in" if isinstance(value, list) else "$eq": value}
    )
    return AllOf(tuple(_test(in_metadata(key), operator, operand) for operator, operand in operators.items()))


def _test(field: str, operator: str, operand: Any) -> Condition:
    if operator in _OPERATORS:
        return compared(field, _OPERATORS[operator], operand)
    if operator == "$exists" and isinstance(operand, bool):
        return Exists(field) if operand else Not(Exists(field))
    raise FdidxError(
        f"Cannot read {operator} in the filter on {field}. Use $eq, $ne, $in, $nin, $gt, $gte, $lt, $lte or $exists."
    )
