"""Filtering on the fields of an index that `ingest` made, most of which only `fd.tags` knows of."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fdidx import tags
from fdidx.cluster.index_client import IndexClient
from fdidx.errors import FdidxError
from fdidx.query.conditions import Compares, Exists, FieldTest
from fdidx.query.mapped_fields import all_of, any_of, none_of
from fdidx.records import Json


def has_tag(*any_of_these: str) -> Json:
    return {"terms": {"fd.tags": list(any_of_these)}}


UNTAGGED = none_of(has_tag(tags.COMPLETE))
"""The documents that format 1, or another program, wrote."""


class Census(NamedTuple):
    """What an index's tags say of one name."""

    is_known: bool
    is_cut_short: bool


@dataclass(frozen=True)
class TaggedFields:
    index: IndexClient
    _known: dict[str, Census] = field(default_factory=dict)

    @cached_property
    def _has_untagged(self) -> bool:
        return self.index.has_any(UNTAGGED)

    def census(self, name: str) -> Census:
        """Asks the index once for each name."""
        if name not in self._known:
            in_format_1 = [{"prefix": {"fd.tags": f"{name}="}}] if self._has_untagged else []
            is_known = self.index.has_any(any_of(has_tag(tags.present(name)), *in_format_1))
            self._known[name] = Census(is_known, self.index.has_any(has_tag(tags.left_out(name))))
        return self._known[name]

    def clause(self, test: FieldTest, negated: bool) -> Json:
        """The documents that pass a test. Refused unless the tags can tell which those are."""
        name, census = test.field, self.census(test.field)
        if census.is_cut_short:
            raise FdidxError(
                f"A long document has over {tags.MOST_COPIED:,} values in {name}, which is more than its chunks can "
                "share, so a filter on it could not be exact. Ingest it with fewer."
            )
        if self._has_untagged and (negated or isinstance(test, Exists) or not census.is_known):
            raise FdidxError(
                f"Some documents in {self.index.name} were not written by this version's ingest, so the filter on "
                f"{name} could not be exact. Run `enrich()` once."
            )
        if not census.is_known:
            raise FdidxError(f"No document in {self.index.name} has a value in {name!r} to filter on. Check its name.")
        passing = by_tags(test)
        if self._has_untagged:
            return any_of(passing, _by_format_1_tags(test))
        # The census is a few seconds old, so what has been written since must not slip past an exclusion.
        return any_of(passing, UNTAGGED, has_tag(tags.left_out(name))) if negated else passing

    def own_or_else(self, test: FieldTest, negated: bool, other: Json) -> Json:
        """The test in documents that have its field, and `other` in the rest."""
        if not self.census(test.field).is_known:
            return other
        lacks_it = none_of(has_tag(tags.present(test.field)), UNTAGGED)
        return any_of(self.clause(test, negated), all_of(lacks_it, other))


def by_tags(test: FieldTest) -> Json:
    if isinstance(test, Compares):
        raise FdidxError(f"{test.field!r} can be filtered only with = and !=. Ranges work on year and fd.z.")
    if isinstance(test, Exists):
        return has_tag(tags.present(test.field))
    return has_tag(*(tag for value in test.values for tag in tags.matching(test.field, value)))


def _by_format_1_tags(test: FieldTest) -> Json:
    """It kept each name and value as it was written."""
    values = getattr(test, "values", ())
    return has_tag(*(f"{test.field}={text}" for value in values for text in (value, f"{value}.0")))
