"""Filters as a tree, whether they were written as `year>=2015` or in a framework's own form."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from fdidx.errors import FdidxError
from fdidx.records import Json
from fdidx.tags import Value

Bound = Literal["gt", "gte", "lt", "lte"]
BOUNDS: dict[str, Bound] = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}

_EXPRESSION = re.compile(r"([^=!<>]*)(!=|>=|<=|=|>|<)(.*)", re.DOTALL)
_OTHER_SYNTAX = re.compile(r"""[=<>].*|".*"|'.*'""", re.DOTALL)


@dataclass(frozen=True)
class Equals:
    """The field has one of these values."""

    field: str
    values: tuple[Value, ...]

    def __post_init__(self) -> None:
        _check(self.field, *self.values)


@dataclass(frozen=True)
class Compares:
    """The field has a value on this side of a bound."""

    field: str
    bound: Bound
    value: Value

    def __post_init__(self) -> None:
        _check(self.field, self.value)


@dataclass(frozen=True)
class Exists:
    """The field has a value."""

    field: str

    def __post_init__(self) -> None:
        _check(self.field)


@dataclass(frozen=True)
class Not:
    condition: "Condition"


@dataclass(frozen=True)
class AllOf:
    conditions: tuple["Condition", ...]


@dataclass(frozen=True)
class AnyOf:
    conditions: tuple["Condition", ...]


FieldTest = Equals | Compares | Exists
Condition = FieldTest | Not | AllOf | AnyOf | Json
"""A dict is query DSL."""
Filter = str | Condition | Sequence[str | Condition] | None


def parse(filter: Filter) -> AllOf:
    """A filter's conditions, which must all hold. Several `=` on one field mean any of them."""
    conditions: list[Condition] = []
    choices: dict[str, list[Value]] = {}
    for item in _items(filter):
        if not isinstance(item, str):
            conditions += [item] if item not in ({}, AllOf(())) else []
            continue
        name, operator, value = _parts(item)
        if operator == "=":
            choices.setdefault(name, []).append(value)
        elif operator == "!=":
            conditions.append(Not(Equals(name, (value,))))
        else:
            conditions.append(Compares(name, BOUNDS[operator], value))
    return AllOf((*conditions, *(Equals(name, tuple(values)) for name, values in choices.items())))


def is_query(filter: Json) -> bool:
    """Whether a dict has the shape of query DSL."""
    return len(filter) == 1 and all(isinstance(inner, dict) for inner in filter.values())


def _items(filter: Filter) -> Collection[str | Condition]:
    if filter is None:
        return ()
    # Not an iterator, which would be empty for the second search that read it.
    items = filter if isinstance(filter, Collection) and not isinstance(filter, str | dict) else [filter]
    for item in items:
        if not isinstance(item, str | dict | FieldTest | Not | AllOf | AnyOf):
            raise FdidxError(
                f"`filter` must be a string such as year>=2015, a query, or a list of those, not {type(item).__name__}."
            )
        if item and isinstance(item, dict) and not is_query(item):
            raise FdidxError(f"The filter {item!r:.60} is not a query. Write it like dept=HR, or as query DSL.")
    return items


def _parts(expression: str) -> tuple[str, str, str]:
    match = _EXPRESSION.fullmatch(expression)
    name, operator, value = (part.strip() for part in match.groups()) if match else ("", "", "")
    # Taken as part of the value, the rest of a `!==` or a pair of quotes would match nothing, and so exclude nothing.
    if not (name and value) or _OTHER_SYNTAX.fullmatch(value):
        raise FdidxError(
            f"Cannot read the filter {expression!r}. Write it like source=NEWS, id!=7 or year>=2015, with no quotes."
        )
    return name, operator, value


def _check(field: object, *values: object) -> None:
    if not isinstance(field, str) or not field.strip():
        raise FdidxError(f"A filter must name a field, and {field!r} does not.")
    for value in values:
        if not isinstance(value, Value | int) or (isinstance(value, float) and not math.isfinite(value)):
            raise FdidxError(f"The filter on {field} needs text, a number, true or false, not {value!r:.60}.")
