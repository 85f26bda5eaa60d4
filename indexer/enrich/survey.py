"""Reading an index's documents, to see what each needs."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Profile
from fdidx.cluster.source import text_of
from fdidx.density.claims import TextScore
from fdidx.indexer.enrich import labels
from fdidx.indexer.enrich.guards import stored_fd
from fdidx.indexer.enrich.tagging import with_tags
from fdidx.indexer.enrich.tiers import TierInferrer
from fdidx.indexer.scoring import PendingText, text_hash
from fdidx.indexer.scratch import DiskList
from fdidx.records import Json, Progress, is_true
from fdidx.streams import batched

State = Literal["current", "outdated", "stale", "failed", "missing"]
"""`outdated` needs only a new Z, tier, parent or tags; the last three need the scorer."""


class StoredState(NamedTuple):
    """A document as the index holds it."""

    address: Json
    """Where to write, and only if nobody else has since."""
    state: State
    calibration: str | None

    @property
    def key(self) -> tuple[str, str]:
        return self.address["_index"], self.address["_id"]


StoredText = PendingText[StoredState]


def address(hit: Json) -> Json:
    """Where a hit is, as a bulk action names it."""
    routing = {"routing": hit["_routing"]} if "_routing" in hit else {}
    return {"_index": hit["_index"], "_id": hit["_id"], **routing}


def survey(
    index: IndexClient,
    profile: Profile,
    progress: Progress,
    part: tuple[int, int] = (1, 1),
    ids: Iterable[str] | None = None,
    inferrer: TierInferrer | None = None,
) -> Iterator[StoredText]:
    """Every document, or those with these ids. `part` is one of so many slices, counted from 1."""
    body: Json = {"_source": labels.source_filter(profile, _needs_claims(profile)), "seq_no_primary_term": True}
    bodies = [body] if ids is None else [body | {"query": {"ids": {"values": some}}} for some in batched(ids, 10_000)]
    index.refresh()
    inferrer = inferrer or TierInferrer(index, profile)
    hits = (hit for each in bodies for hit in index.scan(each))
    for done, (hit, tags) in enumerate(with_tags(index, profile, hits), 1):
        fd = stored_fd(hit)
        progress("Reading", done, None)
        if zlib.crc32(hit["_id"].encode()) % part[1] == part[0] - 1:
            yield _stored_text(hit, fd, tags, profile, inferrer)


def each_once(texts: Iterable[StoredText], wanted: Callable[[StoredText], bool]) -> tuple[DiskList[StoredText], int]:
    """Read a survey to its end. Returns the wanted texts, and how many others there were."""
    others = 0

    def kept() -> Iterator[StoredText]:
        nonlocal others
        for text in texts:
            if wanted(text):
                yield text
            else:
                others += 1

    # A document that is written during the scan comes twice, and must count once in the calibration.
    listed = DiskList(kept(), key=lambda text: f"{text.place} {text.target.address.get('routing')}")
    return listed, others


def _needs_claims(profile: Profile) -> bool:
    return profile.store_claims and not profile.owned


def _stored_text(hit: Json, fd: Json, tags: list[str] | None, profile: Profile, inferrer: TierInferrer) -> StoredText:
    source = hit["_source"]
    text = text_of(source, profile.text_field)
    label, parent = labels.given_tier(source, profile), labels.parent(source, profile)
    retracted = is_true(text_of(source, profile.retracted_field))
    inferred = None if label else inferrer.tier_of(source, parent)
    state = _state(fd, text, (label, inferred, parent), retracted, profile)
    if state == "current" and tags is not None and tags != fd.get("tags"):
        state = "outdated"
    stored = None
    if state in ("current", "outdated"):
        stored = TextScore(fd["status"], fd["token_count"], fd.get("claim_count"), fd.get("raw"))
    version = {"if_seq_no": hit["_seq_no"], "if_primary_term": hit["_primary_term"]}
    target = StoredState(address(hit) | version, state, fd.get("calibration"))
    return PendingText(target, f"{hit['_index']}/{hit['_id']}", text, label, inferred, retracted, stored, parent, tags)


def _state(fd: Json, text: str, names: tuple[str | None, ...], retracted: bool, profile: Profile) -> State:
    if not fd:
        return "missing"
    if fd["status"] == "unscored":
        return "failed"
    if (
        fd["hash"] != text_hash(text)
        or fd.get("scorer") != profile.scorer_identity
        or retracted != (fd["status"] == "retracted")
        or (_needs_claims(profile) and "claims" not in fd)
    ):
        return "stale"
    has_names = (fd.get("source"), fd.get("inferred_source"), fd.get("document")) == names
    return "current" if has_names and fd["calibration"] == profile.calibration.id else "outdated"
