"""Reading an index's documents, to see what each needs."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Literal, NamedTuple

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import FORMAT, Profile
from fdidx.density.claims import TextScore, decoded_claims, is_encoded
from fdidx.indexer.enrich import labels, relatives
from fdidx.indexer.enrich.guards import has_foreign_fd, own_fd
from fdidx.indexer.enrich.tagging import with_tags
from fdidx.indexer.enrich.tiers import with_tiers
from fdidx.indexer.scoring import PendingText
from fdidx.indexer.scratch import DiskList
from fdidx.records import Json, Progress, text_hash

State = Literal["current", "outdated", "stale", "failed", "missing", "foreign"]
"""`outdated` needs only to be written again, and the next three need the scorer. The last has someone else's `fd`."""
FOREIGN = "has a field `fd` that is not fdidx's. Rename that field, then run this again."


class StoredState(NamedTuple):
    """A document as the index holds it."""

    address: Json
    version: int
    seq_no: int
    primary_term: int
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
    layout: Layout,
    profile: Profile,
    progress: Progress,
    part: tuple[int, int] = (1, 1),
    some: Callable[[Json], Iterable[Json]] | None = None,
) -> Iterator[StoredText]:
    """Every document; or the hits that `some` finds for a request, and the other chunks of their documents.

    `part` is one of so many slices, counted from 1.
    """
    body = _request(profile)
    index.refresh()
    hits = _counted(index.scan(body) if some is None else some(body), progress)
    if some is not None:
        found = DiskList(hits, key=_hit_key)
        hits = iter(DiskList(chain(found, relatives.of(index, layout, profile, found, body)), key=_hit_key))
    for hit, tags in with_tags(index, profile, with_tiers(index, profile, hits)):
        if zlib.crc32(hit["_id"].encode()) % part[1] == part[0] - 1:
            yield _stored_text(hit, tags, profile)


def as_stored(index: IndexClient, profile: Profile, progress: Progress) -> Iterator[StoredText]:
    """Every document, with the inferred tier and the tags that it has now. That is far quicker than a survey."""
    index.refresh()
    for hit in _counted(index.scan(_request(profile)), progress):
        inferred = own_fd(hit["_source"]).get("inferred_source")
        yield _stored_text(hit | {"inferred_tier": inferred}, None, profile)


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
    listed = DiskList(kept(), key=lambda text: repr(text.target.address))
    return listed, others


def _request(profile: Profile) -> Json:
    return {
        "_source": labels.source_filter(profile),
        "version": True,
        "seq_no_primary_term": True,
        "docvalue_fields": ["fd.token_count"],
    }


def _hit_key(hit: Json) -> str:
    return repr(address(hit))


def _counted(hits: Iterable[Json], progress: Progress) -> Iterator[Json]:
    for done, hit in enumerate(hits, 1):
        progress("Reading", done, None)
        yield hit


def _stored_text(hit: Json, tags: list[str] | None, profile: Profile) -> StoredText:
    fd, place = own_fd(hit["_source"]), f"{hit['_index']}/{hit['_id']}"
    text = labels.pending_text(hit["_source"], profile, place, hit["inferred_tier"])
    state: State = "foreign" if has_foreign_fd(hit["_source"]) else _need_of_scorer(fd, text, profile) or "current"
    stored = None
    if state == "current":
        claims = decoded_claims(fd.get("claims") or [], text.text)
        stored = TextScore(fd["status"], fd["token_count"], fd.get("claim_count"), fd.get("raw"), claims)
        is_indexed = "fields" in hit  # Not if it was copied in before `fd` was mapped.
        if not is_indexed or tags not in (None, fd.get("tags")) or _is_outdated(fd, text, profile):
            state = "outdated"
    target = StoredState(
        address(hit), hit["_version"], hit["_seq_no"], hit["_primary_term"], state, fd.get("calibration")
    )
    return PendingText(
        target, place, text.text, text.source, text.inferred_source, text.retracted, stored, text.parent, tags
    )


def _need_of_scorer(fd: Json, text: PendingText[None], profile: Profile) -> State | None:
    if not fd:
        return "missing"
    if fd["status"] == "unscored":
        return "failed"
    is_stale = (
        fd["hash"] != text_hash(text.text)
        or fd.get("scorer") != profile.scorer_identity
        or text.retracted != (fd["status"] == "retracted")
        or (profile.store_claims and fd.get("claims") is None)
    )
    return "stale" if is_stale else None


def _is_outdated(fd: Json, text: PendingText[None], profile: Profile) -> bool:
    names = fd.get("source"), fd.get("inferred_source"), fd.get("document")
    has_old_claims = profile.format == FORMAT and not is_encoded(fd.get("claims") or [])
    has_other_names = names != (text.source, text.inferred_source, text.parent)
    return has_old_claims or has_other_names or fd["calibration"] != profile.calibration.id
