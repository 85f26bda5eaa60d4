"""A read-only description of an index or alias: its fields, its shards and our profile."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Self

from fdidx.cluster.profile import FORMAT, Profile
from fdidx.errors import FdidxError
from fdidx.records import Json

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class NotEnrichedError(FdidxError):
    """No index under a name has a profile."""


@dataclass(frozen=True)
class ConcreteIndex:
    """One real index, of the several that an alias may stand for."""

    name: str
    mapping: Json
    settings: Json
    aliases: dict[str, Json]
    data_stream: str | None

    @classmethod
    def of(cls, name: str, described: Json) -> Self:
        return cls(
            name, described["mappings"], described["settings"], described["aliases"], described.get("data_stream")
        )

    @property
    def names(self) -> set[str]:
        """Every name that leads to it."""
        return {self.name, *self.aliases, self.data_stream or self.name}

    @property
    def uuid(self) -> str:
        return str(self.settings["index.uuid"])

    @property
    def has_final_pipeline(self) -> bool:
        return bool(self.settings.get("index.final_pipeline", "_none") != "_none")

    @property
    def seconds_to_forget_deletes(self) -> float:
        setting = self.settings.get("index.gc_deletes", "60s").lower()
        unit = setting.lstrip("-0123456789 ")
        return float(setting.removesuffix(unit)) * _SECONDS.get(unit, 0)

    @property
    def shards(self) -> int:
        return int(self.settings["index.number_of_shards"])

    @cached_property
    def fields(self) -> dict[str, Json]:
        """Every field by its dotted name. `nested` is the path of the nested field that it is in, if any."""
        return dict(_flatten(self.mapping))

    def engine_of(self, vector_field: str) -> str | None:
        """Where its mapping names one."""
        engine: str | None = self.fields.get(vector_field, {}).get("method", {}).get("engine")
        return engine

    def searchable_field(self, name: str) -> Json | None:
        """How a name in a query is mapped: it may also be an alias, a multi-field or a key of a flat object."""
        if field := self.fields.get(name):
            return self.searchable_field(field["path"]) if field.get("type") == "alias" else field
        parent, _, last = name.rpartition(".")
        outer = (parent and self.searchable_field(parent)) or {}
        if outer.get("type") == "flat_object":
            return outer
        return outer["fields"][last] | {"nested": outer["nested"]} if last in outer.get("fields", {}) else None

    def leaves_unindexed(self, name: str) -> bool:
        """Whether a field that is not mapped could still be in `_source`."""
        parts = name.split(".")
        outer = [self.mapping, *(self.fields.get(".".join(parts[:end]), {}) for end in range(1, len(parts) + 1))]
        dynamic = [str(each["dynamic"]) for each in outer if "dynamic" in each] or ["true"]
        return dynamic[-1].lower().startswith("false") or any(each.get("enabled") is False for each in outer)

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
        return sum(index.shards for index in self.indexes)

    @cached_property
    def fields(self) -> dict[str, Json]:
        return {name: field for index in self.indexes for name, field in index.fields.items()}

    @property
    def limits(self) -> list[Json]:
        """The filters and routings by which the name shows only some documents."""
        aliases = (index.aliases.get(self.name, {}) for index in self.indexes)
        return [{key: alias[key]} for alias in aliases for key in ("filter", "search_routing") if key in alias]

    @cached_property
    def script_names(self) -> tuple[str, ...]:
        """The profile's names that still lead here, aliases last. A clone inherits others, and an alias can move."""
        own = set().union(*(index.names for index in self.indexes))
        stored = (name for index in self.indexes if index.profile for name in index.profile.names)
        concrete = {index.name for index in self.indexes}
        return tuple(sorted(own.intersection(stored), key=lambda name: (name not in concrete, name)))

    @property
    def wanted_names(self) -> tuple[str, ...]:
        """Those, and the one in use. An index that is alone behind an alias needs its own too, for when it leaves."""
        alone = [index.name for index in self.indexes if len(self.indexes) == 1]
        return tuple(sorted({*alone, *self.script_names, self.name}))

    def suggestion(self, name: str) -> str:
        """A sentence for an error, if some field is likely to be the one that was meant."""
        theirs = [field for field in self.fields if field.startswith("fd.") == name.startswith("fd.")]
        by_ending = [field for field in theirs if f".{field}".lower().endswith(f".{name}".lower())]
        by_last_part = {field.rpartition(".")[2]: field for field in theirs}
        alike = [by_last_part[part] for part in get_close_matches(name.rpartition(".")[2], by_last_part, 1, 0.75)]
        return next((f" Write {meant}, if you meant that." for meant in by_ending + alike), "")

    @property
    def installed(self) -> Profile | None:
        """The profile, if any of the indexes has one."""
        return next((index.profile for index in self.indexes if index.profile), None)

    @cached_property
    def profile(self) -> Profile:
        """The profile, which must be there."""
        if not (profile := self.installed):
            raise NotEnrichedError(f"{self.name} has no FD* yet. Add it with `enrich()`.")
        self.require_alike("embedder", "text_field")
        # Until a copy has scripts of its own it uses its original's. Format 1 kept them under its first name only.
        if self.script_names and profile.format == FORMAT:
            profile = profile.updated(names=self.script_names)
        if profile.vector and any(index.settings.get("index.knn") != "true" for index in self.indexes):
            return profile.updated(vector=profile.vector.model_copy(update={"knn_enabled": False}))
        if profile.vector and any(index.engine_of(profile.vector.name) == "nmslib" for index in self.indexes):
            return profile.updated(vector=profile.vector.model_copy(update={"graph_takes_filters": False}))
        return profile

    def require_alike(self, *settings: str) -> None:
        """One profile serves all the indexes behind an alias."""
        profiles = [index.profile for index in self.indexes if index.profile]
        for setting in settings:
            if any(getattr(profile, setting) != getattr(profiles[0], setting) for profile in profiles):
                raise FdidxError(f"The indexes behind {self.name} differ in {setting}. Use each by its own name.")


def _flatten(mapping: Json, prefix: str = "", nested: str | None = None) -> Iterator[tuple[str, Json]]:
    for name, field in mapping.get("properties", {}).items():
        yield prefix + name, field | {"nested": nested}
        yield from _flatten(field, f"{prefix}{name}.", prefix + name if field.get("type") == "nested" else nested)
