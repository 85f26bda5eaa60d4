"""An index or alias as the cluster describes it, and saving our profile on it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fdidx import mappings
from fdidx.cluster.client import Cluster, path
from fdidx.cluster.errors import ClusterError
from fdidx.cluster.profile import FORMAT, Profile
from fdidx.errors import FdidxError
from fdidx.records import Json

_POLLS = 100


@dataclass(frozen=True)
class ConcreteIndex:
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
    cluster: Cluster
    name: str
    indexes: tuple[ConcreteIndex, ...]

    @classmethod
    def read(cls, cluster: Cluster, name: str) -> "Layout":
        _ = cluster.version
        found = cluster.send("GET", path(name), flat_settings="true")
        indexes = (ConcreteIndex(key, found[key]["mappings"], found[key]["settings"]) for key in sorted(found))
        return cls(cluster, name, tuple(indexes))

    @classmethod
    def find(cls, cluster: Cluster, name: str) -> "Layout | None":
        try:
            return cls.read(cluster, name)
        except ClusterError as error:
            if error.kind != "index_not_found_exception":
                raise
            return None

    @classmethod
    def awaited(cls, cluster: Cluster, name: str, before: Profile | None = None) -> "Layout":
        """Once its profile is no longer `before`. The loser of a race can hear so before the winner's change shows."""
        for _ in range(_POLLS):
            if (layout := cls.find(cluster, name)) and layout.indexes[0].profile != before:
                return layout
            time.sleep(0.1)
        return cls.read(cluster, name)

    def reread(self) -> "Layout":
        return Layout.read(self.cluster, self.name)

    @cached_property
    def shards(self) -> int:
        return sum(int(index.settings["index.number_of_shards"]) for index in self.indexes)

    @cached_property
    def fields(self) -> dict[str, Json]:
        return {name: field for index in self.indexes for name, field in index.fields.items()}

    @property
    def installed(self) -> Profile | None:
        return next((index.profile for index in self.indexes if index.profile), None)

    @cached_property
    def profile(self) -> Profile:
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

    def save(self, profile: Profile | None) -> "Layout":
        """Put the profile and our fields on every concrete index, or with None take the profile off."""
        stored = profile.model_dump(mode="json") if profile else None
        for index in self.reread().indexes:
            if index.mapping.get("_meta", {}).get("fdidx") != stored:
                self._put(index, stored, mappings.fd_fields() if profile else {})
        return self.reread()

    def amend(self, **changes: object) -> "Layout":
        return self.save(self.reread().profile.model_copy(update=changes))

    def agree(self, profile: Profile) -> "Layout":
        """Save a new calibration, unless another writer has done so since this layout was read.

        `_meta` has no compare-and-set. A keyword's `null_value` can never change, though, so of the requests
        that add the same lock field with different values only one succeeds, and its `_meta` with it.
        """
        first = self.reread().indexes[0]
        if first.profile == self.indexes[0].profile:
            generation = sum(name.startswith("fd.lock.") for name in self.indexes[0].fields)
            lock = {"type": "keyword", "null_value": profile.calibration.id, "index": False}
            fields = mappings.fd_fields()
            fields["fd"]["properties"]["lock"] = {"properties": {f"g{generation}": lock}}
            try:
                self._put(first, profile.model_dump(mode="json"), fields)
            except ClusterError as error:
                if "null_value" not in str(error):
                    raise
                Layout.awaited(self.cluster, self.name, first.profile)
        return self.save(self.reread().profile)

    def _put(self, index: ConcreteIndex, stored: Json | None, fields: Json) -> None:
        # A mapping update replaces the whole of `_meta`, so the owner's keys go back in with ours.
        theirs = {key: value for key, value in index.mapping.get("_meta", {}).items() if key != "fdidx"}
        meta = theirs | {"fdidx": stored} if stored else theirs
        self.cluster.send("PUT", path(index.name, "_mapping"), {"_meta": meta, "properties": fields})


def _flatten(mapping: Json, prefix: str = "", nested: bool = False) -> Iterator[tuple[str, Json]]:
    for name, field in mapping.get("properties", {}).items():
        yield prefix + name, field | {"nested": nested}
        yield from _flatten(field, f"{prefix}{name}.", nested or field.get("type") == "nested")
