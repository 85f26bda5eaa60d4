"""Saving an index's profile in its `_meta`."""

import time
from dataclasses import dataclass
from typing import Unpack

from fdidx.cluster import fd_mapping
from fdidx.cluster.client import path
from fdidx.cluster.errors import ClusterError
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import ConcreteIndex, Layout
from fdidx.cluster.profile import Profile, ProfileChanges
from fdidx.records import Json

_POLLS = 100


@dataclass(frozen=True)
class ProfileStore:
    """Each change goes to every concrete index, and returns the layout that results."""

    index: IndexClient

    def update(self, **changes: Unpack[ProfileChanges]) -> Layout:
        """Change these settings, and keep whatever others have been saved meanwhile."""
        layout = self.index.layout()
        return self._save(layout, layout.profile.updated(**changes))

    def begin_removal(self) -> None:
        """Tell any follower to stop, and change nothing else."""
        for concrete in self.index.layout().indexes:
            if stored := concrete.mapping.get("_meta", {}).get("fdidx"):
                self._put(concrete, stored | {"is_leaving": True}, {})

    def remove(self) -> Layout:
        return self._save(self.index.layout(), None)

    def save_first(self, profile: Profile, seen: Layout) -> Layout:
        """Save a profile with a new calibration, unless another writer has saved one since `seen` was read.

        `_meta` has no compare-and-set. A keyword's `null_value` can never change, though, so of the requests
        that add the same lock field with different values only one succeeds, and its `_meta` with it.
        """
        layout = self.index.layout()
        first = layout.indexes[0]
        if first.profile == seen.indexes[0].profile:
            generation = sum(name.startswith("fd.lock.") for name in seen.indexes[0].fields)
            lock = {"type": "keyword", "null_value": profile.calibration.id, "index": False}
            fields = fd_mapping.additions(first, layout) | {"lock": {"properties": {f"g{generation}": lock}}}
            try:
                self._put(first, _dumped(profile, layout), fields)
            except ClusterError as error:
                if "null_value" not in str(error):
                    raise
                self.wait_for_change(first.profile)
        return self.update()  # Gives the winner's profile to the other indexes behind an alias.

    def wait_for_change(self, before: Profile | None) -> Layout:
        """The loser of a race can hear so before the winner's profile shows."""
        for _ in range(_POLLS):
            layout = self.index.layout_if_exists()
            if layout and layout.indexes[0].profile != before:
                return layout
            time.sleep(0.1)
        return self.index.layout()

    def _save(self, layout: Layout, profile: Profile | None) -> Layout:
        stored, is_changed = _dumped(profile, layout) if profile else None, False
        for concrete in layout.indexes:
            fields = fd_mapping.additions(concrete, layout) if profile else {}
            if fields or concrete.mapping.get("_meta", {}).get("fdidx") != stored:
                self._put(concrete, stored, fields)
                is_changed = True
        return self.index.layout() if is_changed else layout

    def _put(self, concrete: ConcreteIndex, stored: Json | None, fields: Json) -> None:
        # A mapping update replaces the whole of `_meta`, so the owner's keys go back in with ours.
        theirs = {key: value for key, value in concrete.mapping.get("_meta", {}).items() if key != "fdidx"}
        meta = theirs | {"fdidx": stored} if stored else theirs
        properties = {"fd": {"properties": fields}} if fields else {}
        self.index.cluster.send("PUT", path(concrete.name, "_mapping"), {"_meta": meta, "properties": properties})


def _dumped(profile: Profile, layout: Layout) -> Json:
    """With only those names that lead to this index, so that work on a copy never touches its original's scripts."""
    return profile.updated(names=layout.wanted_names).model_dump(mode="json")
