"""Haystack's filters."""

from fdidx.adapters.retrieving import OPERATORS, compared, in_metadata
from fdidx.errors import FdidxError
from fdidx.query.conditions import AllOf, AnyOf, Condition, Exists, Not


def condition(filters: object) -> Condition:
    """A comparison, or a group of them under AND, OR or NOT."""
    match filters:
        case {"operator": "AND", "conditions": list(parts), **rest} if not rest:
            return AllOf(tuple(map(condition, parts)))
        case {"operator": "OR", "conditions": list(parts), **rest} if not rest:
            return AnyOf(tuple(map(condition, parts)))
        case {"operator": "NOT", "conditions": list(parts), **rest} if not rest:
            return Not(AllOf(tuple(map(condition, parts))))
        case {"field": str(name), "operator": str(operator), "value": value, **rest} if not rest:
            field = "_id" if name == "id" else in_metadata(name.removeprefix("meta."))
            if value is None and operator in ("==", "!="):
                return Not(Exists(field)) if operator == "==" else Exists(field)
            if operator in OPERATORS:
                return compared(field, operator, value)
    raise FdidxError(
        f"Cannot read the filter {filters!r:.100}. Give a field, an operator and a value, or AND, OR or NOT as the "
        "operator of some conditions."
    )
