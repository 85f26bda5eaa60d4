"""LlamaIndex's `MetadataFilters`."""

from typing import Any

from llama_index.core.vector_stores.types import FilterCondition, FilterOperator, MetadataFilter, MetadataFilters

from fdidx.adapters.retrieving import in_metadata, one_of
from fdidx.errors import FdidxError
from fdidx.query.conditions import BOUNDS, AllOf, AnyOf, Compares, Condition, Equals, Exists, Not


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
    match filter.operator:
        case FilterOperator.EQ | FilterOperator.CONTAINS:
            return Equals(field, (value,))
        case FilterOperator.NE:
            return Not(Equals(field, (value,)))
        case FilterOperator.IN | FilterOperator.ANY:
            return one_of(field, value)
        case FilterOperator.NIN:
            return Not(one_of(field, value))
        case FilterOperator.ALL if isinstance(value, list):
            return AllOf((Exists(field), *(Equals(field, (each,)) for each in value)))
        case FilterOperator.IS_EMPTY:
            return Not(Exists(field))
        case operator if operator.value in BOUNDS:
            return Compares(field, BOUNDS[operator.value], value)
    raise FdidxError(f"The filter {filter.key} {filter.operator.name} {value!r:.60} cannot be applied exactly.")
