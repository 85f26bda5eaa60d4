"""Reading an index's documents, to see what each needs."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.cluster.scan import scan, text_of, values
from fdidx.density.claims import TextScore
from fdidx.indexer.enrich.guards import stored_fd
from fdidx.indexer.scoring import PendingText, text_hash
from fdidx.records import Json, is_true, tier
from fdidx.streams import batched

State = Literal["current", "outdated", "stale", "failed", "missing"]
"""`outdated` needs only a new Z or source; the last three need the scorer."""


class StoredState(NamedTuple):
    address: Json
    """Where to write, and only if nobody else has since."""
    state: State
    calibration: str | None


def address(hit: Json) -> Json:
    routing = {"routing": hit["_routing"]} if "_routing" in hit else {}
    return {"_index": hit["_index"], "_id": hit["_id"], **routing}


def survey(
    layout: Layout, profile: Profile, part: tuple[int, int] = (1, 1), ids: Iterable[str] | None = None
) -> Iterator[PendingText[StoredState]]:
    """`part` is one of so many slices, counted from 1."""
    fields = [profile.text_field, profile.source_field, profile.retracted_field, "fd", "fd.*"]
    needs_claims = profile.store_claims and not profile.owned
    body: Json = {
        "_source": {
            "includes": list(filter(None, fields)),
            "excludes": [] if needs_claims else ["fd.claims"],
        },
        "seq_no_primary_term": True,
    }
    bodies = [body] if ids is None else [body | {"query": {"ids": {"values": some}}} for some in batched(ids, 10_000)]
    for each in bodies:
        for hit in scan(layout.cluster, layout.name, each):
            fd = stored_fd(hit)
            if zlib.crc32(hit["_id"].encode()) % part[1] == part[0] - 1:
                yield _task(hit, fd, profile, needs_claims)


def _task(hit: Json, fd: Json, profile: Profile, needs_claims: bool) -> PendingText[StoredState]:
    source = hit["_source"]
    text = text_of(source, profile.text_field)
    labels = [str(value) for value in values(source, profile.source_field)] if profile.source_field else []
    mapped = (profile.source_map[label] for label in labels if label in profile.source_map)
    label = tier(next(mapped, labels[0] if labels else "")) or None
    retracted = is_true(text_of(source, profile.retracted_field))

    state: State
    if not fd:
        state = "missing"
    elif fd["status"] == "unscored":
        state = "failed"
    elif (
        fd["hash"] != text_hash(text)
        or fd.get("scorer") != profile.scorer_identity
        or retracted != (fd["status"] == "retracted")
        or (needs_claims and "claims" not in fd)
    ):
        state = "stale"
    else:
        state = "current" if (fd["calibration"], fd.get("source")) == (profile.calibration.id, label) else "outdated"
    stored = None
    if state in ("current", "outdated"):
        stored = TextScore(fd["status"], fd["token_count"], fd.get("claim_count"), fd.get("raw"))
    version = {"if_seq_no": hit["_seq_no"], "if_primary_term": hit["_primary_term"]}
    found = StoredState(address(hit) | version, state, fd.get("calibration"))
    return PendingText(found, f"{hit['_index']}/{hit['_id']}", text, label, retracted, stored)
