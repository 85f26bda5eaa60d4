"""LlamaIndex's `MetadataFilters`."""

from typing import Any

from llama_index.core.vector_stores.types import FilterCondition, FilterOperator, MetadataFilter, MetadataFilters

from fdidx.adapters.retrieving import OPERATORS, compared, in_metadata
from fdidx.errors import FdidxError
from fdidx.query.conditions import AllOf, AnyOf, Condition, Equals, Exists, Not

_OTHER_SPELLINGS = {"contains": "==", "any": "in", "nin": "not in"}


def condition(filters: MetadataFilters) -> Condition:
    """As in LlamaIndex's own store, a group with no filters in it excludes nothing."""
    if not isinstance(filters, MetadataFilters):
        raise FdidxError(f"`filters` must be MetadataFilters, not {type(filters).__name__}.")
    parts = tuple(_test(each) if isinstance(each, MetadataFilter) else condition(each) for each in filters.filters)
    if parts and filters.condition == FilterCondition.OR:
        return AnyOf(parts)
    if parts and filters.condition not in (FilterCondition.AND, None):
        return Not(AnyOf(parts))
    return AllOf(parts)


def _test(filter: MetadataFilter) -> Condition:
    field = in_metadata(filter.key)
    value: Any = filter.value
    operator = _OTHER_SPELLINGS.get(filter.operator.value, filter.operator.value)
    if operator in OPERATORS:
        return compared(field, operator, value)
    if filter.operator is FilterOperator.ALL and isinstance(value, list):
        return AllOf((Exists(field), *(Equals(field, (each,)) for each in value)))
    if filter.operator is FilterOperator.IS_EMPTY:
        return Not(Exists(field))
    raise FdidxError(f"The filter {filter.key} {filter.operator.name} {value!r:.60} cannot be applied exactly.")
