"""What every retriever does with its framework's arguments."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from fdidx.errors import FdidxError
from fdidx.query.conditions import BOUNDS, AllOf, Compares, Condition, Equals, Not, parse
from fdidx.query.options import SearchOptions

OPERATORS = ("==", "!=", "in", "not in", *BOUNDS)
"""What every framework's filters can say, each in its own spelling."""

_OPTIONS = [field.name for field in fields(SearchOptions)]


def search_options(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Checked keywords for `Index.search`. A later layer's options win, but the filters of them all must hold."""
    options = {name: value for layer in layers for name, value in layer.items() if name != "filter"}
    if unknown := options.keys() - _OPTIONS:
        raise FdidxError(f"The retriever has no option {min(unknown)!r}. Those of a search are {', '.join(_OPTIONS)}.")
    SearchOptions(**options)
    filters = (parse(layer.get("filter")) for layer in layers)
    return options | {"filter": AllOf(tuple(each for each in filters if each.conditions))}


def in_metadata(key: object) -> str:
    """The field for a key of a document's metadata. An index that keeps those at the top understands it too."""
    return "metadata." + str(key).removeprefix("metadata.")


def compared(field: str, operator: str, value: Any) -> Condition:
    """The condition for one of `OPERATORS`."""
    if operator in BOUNDS:
        return Compares(field, BOUNDS[operator], value)
    takes_a_list = operator in ("in", "not in")
    if takes_a_list and not isinstance(value, list | tuple | set):
        raise FdidxError(f"The filter on {field} needs a list of values, not {value!r:.60}.")
    equals = Equals(field, tuple(value) if takes_a_list else (value,))
    return Not(equals) if operator in ("!=", "not in") else equals
