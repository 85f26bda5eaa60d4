"""A read-only description of an index or alias: its fields, its shards and our profile."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fdidx.cluster.profile import FORMAT, Profile
from fdidx.errors import FdidxError
from fdidx.records import Json


@dataclass(frozen=True)
class ConcreteIndex:
    """One real index, of the several that an alias may stand for."""

    name: str
    mapping: Json
    settings: Json

    @cached_property
    def fields(self) -> dict[str, Json]:
        """Every field by its dotted name. Those inside a nested field have `nested` set."""
        return dict(_flatten(self.mapping))

    @cached_property
    def profile(self) -> Profile | None:
        stored = self.mapping.get("_meta", {}).get("fdidx")
        if stored is None:
            return None
        if not isinstance(stored, dict) or "format" not in stored:
            raise FdidxError(f"Something else uses the key `fdidx` in the _meta of {self.name}. Rename it.")
        if stored["format"] > FORMAT:
            raise FdidxError(f"{self.name} was written by a newer fdidx (format {stored['format']}). Upgrade.")
        return Profile.model_validate(stored)


@dataclass(frozen=True)
class Layout:
    name: str
    indexes: tuple[ConcreteIndex, ...]

    @cached_property
    def shards(self) -> int:
        return sum(int(index.settings["index.number_of_shards"]) for index in self.indexes)

    @cached_property
    def fields(self) -> dict[str, Json]:
        return {name: field for index in self.indexes for name, field in index.fields.items()}

    @property
    def installed(self) -> Profile | None:
        """The profile, if any of the indexes has one."""
        return next((index.profile for index in self.indexes if index.profile), None)

    @cached_property
    def profile(self) -> Profile:
        """The profile, which must be there."""
        if not (profile := self.installed):
            raise FdidxError(f"{self.name} has no FD* yet. Add it with `enrich()`.")
        self.require_alike("embedder", "text_field")
        return profile

    def require_alike(self, *settings: str) -> None:
        """One profile serves all the indexes behind an alias."""
        profiles = [index.profile for index in self.indexes if index.profile]
        for setting in settings:
            if any(getattr(profile, setting) != getattr(profiles[0], setting) for profile in profiles):
                raise FdidxError(f"The indexes behind {self.name} differ in {setting}. Use each by its own name.")


def _flatten(mapping: Json, prefix: str = "", nested: bool = False) -> Iterator[tuple[str, Json]]:
    for name, field in mapping.get("properties", {}).items():
        yield prefix + name, field | {"nested": nested}
        yield from _flatten(field, f"{prefix}{name}.", nested or field.get("type") == "nested")
