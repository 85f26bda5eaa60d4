"""How far each shard has been enriched, so that the next run reads only what has been written since."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, Self

import orjson
from pydantic import BaseModel, ValidationError

from fdidx.cluster.client import path
from fdidx.cluster.errors import BusyClusterError
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.query import stored
from fdidx.records import Json

_BEAR_ON_DOCUMENTS = set(
    """format text_field title_field source_field source_map retracted_field parent_field infer_source store_claims
    scorer_identity calibration""".split()
)
_STATS = ("routing.primary", "seq_no", "commit.user_data.history_uuid")


class Shard(NamedTuple):
    """A primary at one moment."""

    index_name: str
    number: int
    history: str
    """Names its numbering of writes, which a restore or a clone begins anew."""
    last: int
    """The `_seq_no` of its latest write."""
    settled: int
    """Up to here every copy has every write, so no failover can take one back."""


def shards_of(index: IndexClient) -> list[Shard]:
    """Where each primary stands now."""
    wanted = ",".join(["_shards", *(f"indices.*.shards.*.{each}" for each in _STATS)])
    reply = index.cluster.send_once("GET", path(index.name, "_stats", "docs"), level="shards", filter_path=wanted)
    return [
        Shard(
            name,
            int(number),
            copy["commit"]["user_data"]["history_uuid"],
            numbers["max_seq_no"],
            numbers["global_checkpoint"],
        )
        for name, described in reply.get("indices", {}).items()
        for number, copies in described["shards"].items()
        for copy in copies
        if copy["routing"]["primary"] and "commit" in copy and (numbers := copy.get("seq_no"))
    ]


def every_shard(index: IndexClient, layout: Layout) -> list[Shard]:
    """The same, unless one is down or the name has moved since `layout` was read."""
    shards = shards_of(index)
    if Counter(shard.index_name for shard in shards) != {each.name: each.shards for each in layout.indexes}:
        raise BusyClusterError(f"Not every shard of {index.name} is ready. Try again.")
    return shards


def fingerprint(layout: Layout, profile: Profile) -> str:
    """Changes with whatever could outdate a document that nobody has written to."""
    limits = {orjson.dumps(each).decode() for each in layout.limits}
    settings = [profile.model_dump(mode="json", include=_BEAR_ON_DOCUMENTS), sorted(limits)]
    return hashlib.sha256(orjson.dumps(settings, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]


class Checkpoint(BaseModel, frozen=True):
    """It is kept as a stored script, since to save it in `_meta` could undo the owner's change of that."""

    fingerprint: str
    done: dict[str, int]
    """The last `_seq_no` that has been seen to, by each shard's history."""

    @classmethod
    def load(cls, index: IndexClient) -> Self | None:
        try:
            return cls.model_validate_json(stored.read_note(index.cluster, index.name))
        except ValidationError:
            return None

    def save(self, index: IndexClient) -> None:
        stored.write_note(index.cluster, index.name, self.model_dump_json(indent=1))

    @classmethod
    def after(cls, fingerprint: str, before: list[Shard], now: list[Shard], own_writes: int) -> Self:
        """Where a run began; or where it ended, if every write in between was its own."""
        is_same = {shard.history for shard in before} == {shard.history for shard in now}
        writes = sum(shard.last for shard in now) - sum(shard.settled for shard in before)
        reached = now if is_same and writes == own_writes else before
        return cls(fingerprint=fingerprint, done={shard.history: shard.settled for shard in reached})

    def behind(self, shards: list[Shard]) -> list[Shard]:
        """Those that are new, or have been written to since."""
        return [shard for shard in shards if shard.last != self.done.get(shard.history)]

    def later_hits(self, index: IndexClient, shards: list[Shard], body: Json) -> Iterator[Json]:
        """The documents that have been written since."""
        for shard in self.behind(shards):
            later = {"range": {"_seq_no": {"gt": self.done.get(shard.history, -1)}}}
            query = {"bool": {"filter": [{"term": {"_index": shard.index_name}}, later]}}
            yield from index.scan(body | {"query": query}, shard=shard.number)
