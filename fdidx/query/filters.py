"""Filters as query DSL. Each is applied exactly or refused, since one that matches too much is a leak."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from fdidx.cluster.layout import Layout
from fdidx.columns import NAMES, bare, bibliographic
from fdidx.errors import FdidxError
from fdidx.query.conditions import AllOf, AnyOf, Condition, Equals, Exists, FieldTest, Filter, Not, parse
from fdidx.query.mapped_fields import all_of, any_of, mapped_clause, none_of, require_indexed, unknown_field
from fdidx.query.tagged_fields import TaggedFields, by_tags
from fdidx.records import Json, is_true, tier
from fdidx.tags import Value, as_number, as_text

_NOT_ENRICHED = none_of({"exists": {"field": "fd.hash"}})
_METADATA = "metadata."
_MAPPED_ROLES = ("id", "source", "pmid", "doi", "year", "journal", "publication_types", "retracted")
_ROLES = {name: role for role in (*_MAPPED_ROLES, "title") for name in NAMES[role]}
_BY_FIELD = """fuzzy match match_bool_prefix match_phrase match_phrase_prefix prefix range regexp term terms terms_set
wildcard""".split()
_WITH_QUERIES = "bool constant_score dis_max filter must must_not nested queries query should".split()


@dataclass(frozen=True)
class Filters:
    """Turns filters into queries for one index or alias."""

    layout: Layout
    tagged: TaggedFields

    def query(self, filter: Filter) -> Json | None:
        """One query for all the conditions, if there are any."""
        conditions = parse(filter)
        return self._clause(conditions, negated=False) if conditions.conditions else None

    def _clause(self, condition: Condition, negated: bool) -> Json:
        """If `negated`, its matches will be left out, so it errs towards matching."""
        match condition:
            case AllOf(parts):
                return all_of(*(self._clause(part, negated) for part in parts))
            case AnyOf(parts):
                return any_of(*(self._clause(part, negated) for part in parts))
            case Not(part):
                return none_of(self._clause(part, not negated))
            case dict():
                for name in _fields_in(condition):
                    require_indexed(self.layout, name)
                return condition
        return self._ingested(condition, negated) if self.layout.profile.owned else self._enriched(condition, negated)

    def _enriched(self, test: FieldTest, negated: bool) -> Json:
        name, layout = test.field, self.layout
        if any(index.searchable_field(name) for index in layout.indexes):
            return mapped_clause(layout, test, negated)
        if name.startswith(_METADATA) and "metadata" not in layout.fields:  # As in an index of Haystack's.
            return self._enriched(replace(test, field=name.removeprefix(_METADATA)), negated)
        if name in ("id", "_id"):
            return self._by_owners_id(test, negated)
        if name == "source":
            return self._by_owners_label(test, negated)
        return mapped_clause(layout, test, negated)

    def _by_owners_id(self, test: FieldTest, negated: bool) -> Json:
        """The owner's parent field is current, where `fd.document` may be missing or old."""
        parent = self.layout.profile.parent_field
        if not (parent and isinstance(test, Equals)):
            return self._by_id(test)
        by_parent = self._if_filterable(parent, test.values)
        if by_parent is None:
            return any_of(self._by_id(test), _NOT_ENRICHED) if negated else self._by_id(test)
        own_id = {"ids": {"values": list(map(str, test.values))}}
        return any_of(self._by_id(test) if negated else own_id, by_parent)

    def _by_owners_label(self, test: FieldTest, negated: bool) -> Json:
        """By tier. A document that `enrich` has yet to see is excluded by the label that will give it one."""
        field, by_label = self.layout.profile.source_field, self.layout.profile.source_map
        if not field:
            raise unknown_field(self.layout, "source")
        tiers = {tier(as_text(value)) for value in test.values} if isinstance(test, Equals) else set()
        if label := min(tiers.intersection(by_label) - set(map(tier, by_label.values())), default=None):
            raise FdidxError(
                f"The filter source goes by tier, and {label} is {tier(by_label[label])}. Write that, or use {field}."
            )
        by_tier = self._by_tier(test, negated)
        if not negated:
            return by_tier
        labels = {label for label, name in by_label.items() if tier(name) in tiers}
        labels |= {spelling for name in tiers for spelling in (name, name.lower())} - by_label.keys()
        return any_of(by_tier, (tiers and self._if_filterable(field, labels)) or _NOT_ENRICHED)

    def _if_filterable(self, field: str, values: Collection[Value]) -> Json | None:
        """The documents with one of these values in a field of the owner's, unless that cannot be asked exactly."""
        if self.layout.fields.get(field, {}).get("type") in ("long", "integer"):
            values = [value for value in values if as_number(value) is not None]
        try:
            return mapped_clause(self.layout, Equals(field, tuple(values)), negated=True)
        except FdidxError:
            return None

    def _ingested(self, test: FieldTest, negated: bool) -> Json:
        """A name means the record's own field, or else the role that `ingest` read a field of that name as."""
        name = test.field
        if name.startswith("fd."):
            return mapped_clause(self.layout, test, negated)
        if name.startswith(_METADATA):  # Its fields were lifted out, unless their names were taken.
            lifted = self._ingested(replace(test, field=name.removeprefix(_METADATA)), negated)
            return self.tagged.own_or_else(test, negated, lifted)
        role = _ROLES.get(bare(name))
        if role is None or bare(name) == "title":
            return self.tagged.clause(test, negated)
        if bare(name) != bare(role):
            return self.tagged.own_or_else(test, negated, self._ingested(replace(test, field=role), negated))
        by_role = self._by_role(replace(test, field=role), negated)
        return any_of(by_role, by_tags(test)) if isinstance(test, Equals) else by_role

    def _by_role(self, test: FieldTest, negated: bool) -> Json:
        role = test.field
        if role == "id":
            return self._by_id(test)
        if role == "source":
            return self._by_tier(test, negated)
        if isinstance(test, Equals) and role == "retracted":
            test = Equals(role, tuple(map(is_true, test.values)))
        elif isinstance(test, Equals):  # As `ingest` would have stored them: a DOI without its URL, say.
            read = (bibliographic({role: as_text(value)}).get(role, []) for value in test.values)
            test = Equals(role, tuple(part for each in read for part in (each if isinstance(each, list) else [each])))
        return mapped_clause(self.layout, test, negated and not isinstance(test, Exists))

    def _by_tier(self, test: FieldTest, negated: bool) -> Json:
        if isinstance(test, Equals):  # A tier that is newer than the index is stored as the user spelled it.
            test = Equals(test.field, (*test.values, *(tier(as_text(value)) for value in test.values)))
        return mapped_clause(self.layout, replace(test, field="fd.source"), negated and not isinstance(test, Exists))

    def _by_id(self, test: FieldTest) -> Json:
        """A chunk goes by its own id, and by its document's."""
        if not isinstance(test, Equals):
            raise FdidxError("An id can be filtered only with = and !=.")
        ids = tuple(map(str, test.values))
        parents = [name for name in ("fd.parent", "fd.document") if name in self.layout.fields]
        return any_of(
            {"ids": {"values": ids}}, *(mapped_clause(self.layout, Equals(name, ids), False) for name in parents)
        )


def _fields_in(query: object) -> Iterator[str]:
    """The fields that a query names, as far as its kinds are the usual ones of a filter."""
    if isinstance(query, list):
        yield from (name for each in query for name in _fields_in(each))
    for kind, inner in query.items() if isinstance(query, dict) else ():
        if kind in _WITH_QUERIES:
            yield from _fields_in(inner)
        elif isinstance(inner, dict):
            names = [inner.get("field")] if kind == "exists" else list(inner) if kind in _BY_FIELD else []
            plain = (name for name in names if isinstance(name, str) and "*" not in name)
            yield from (name for name in plain if name not in ("boost", "value_type") and not name.startswith("_"))
