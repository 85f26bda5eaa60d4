"""Changing `fd` in someone else's documents, and no other byte.

An update would parse and rewrite every number, so the whole source is read, and indexed again if it is unchanged.
That raises its version, which breaks external versioning. There it is indexed under the version that it has. A later
edit or delete has a higher one, and wins. Two writes can slip past that: one of the same version, and a delete that the
shard has forgotten. Each such write therefore has a second read just ahead of it, and what it displaced is put back.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

from fdidx.cluster import bulk, verbatim
from fdidx.cluster.client import Cluster, ndjson, patiently
from fdidx.cluster.errors import BusyClusterError, ClusterError, cause
from fdidx.cluster.layout import ConcreteIndex, Layout
from fdidx.cluster.partial_updates import WITHOUT_FINAL_PIPELINE, harm_of_update
from fdidx.cluster.profile import Versions
from fdidx.errors import FdidxError
from fdidx.records import Json

T = TypeVar("T")

_FRESH_SECONDS = 15
"""The longest that a source may wait between its read and its write."""
_WAIT_FOR_SHARD = "1s"
"""Too short to span a restart, in which a shard forgets its deletes. The next try reads again."""
_WAIT_FOR_REPLY = 600
"""In seconds, whatever the client's timeout. A write that has stalled is the one that may need undoing."""
_SHORTEST_MEMORY = 40
"""Of deletes, in seconds. With a lower `index.gc_deletes`, a version is too weak a condition."""
_EDITED: Json = {"status": 409}
_REMOVAL = {"script": {"source": "ctx._source.remove('fd')"}}
_FIRST_BATCH = 20


class Change(NamedTuple):
    address: Json
    """Its `_index`, `_id` and `routing`."""
    seq_no: int | None
    """Write only if the document still has this."""
    fd: Json | None
    """Entries to set in `fd`, or None to remove it."""


class _Held(NamedTuple):
    """A document at one moment."""

    version: int
    seq_no: int
    primary_term: int
    source: str

    @classmethod
    def of(cls, answer: Json) -> Self | None:
        if "get" not in answer:
            return None
        return cls(
            answer["_version"], answer["get"]["_seq_no"], answer["get"]["_primary_term"], answer["get"]["_source"]
        )

    @property
    def if_unchanged(self) -> Json:
        return {"if_seq_no": self.seq_no, "if_primary_term": self.primary_term}

    def is_like(self, other: "_Held") -> bool:
        """Whether the two differ only by what fdidx has written."""
        owners_parts = {verbatim.split_fd(each.source)[0] for each in (self, other)}
        return self.version == other.version and len(owners_parts) == 1


class _Write(NamedTuple):
    address: Json
    held: _Held
    request: bytes


@dataclass
class Rewriter:
    cluster: Cluster
    layout: Layout
    versions: Versions
    _usual_bytes: int = bulk.BATCH_BYTES // _FIRST_BATCH

    def write(self, changes: Iterable[tuple[T, Change]], rate: float | None) -> Iterator[bulk.Outcome[T]]:
        """One outcome for each item. 404 and 409 mean that its owner has deleted or edited it."""
        return bulk.in_batches(self._apply, changes, lambda _: self._usual_bytes, rate)

    @cached_property
    def _indexes(self) -> dict[str, ConcreteIndex]:
        return {index.name: index for index in self.layout.indexes}

    def _apply(self, changes: list[Change]) -> list[Json]:
        """Each try begins with its own read. The clock is the wall's, which also counts a sleeping machine's time."""
        began = time.time()
        addresses = [change.address for change in changes]
        answers = self._send(b"".join(map(read_request, addresses)), addresses)
        self._usual_bytes = sum(len(each.get("get", {}).get("_source", "")) for each in answers) // len(answers)
        writes: dict[int, _Write] = {}
        for place, change in enumerate(changes):
            if held := _Held.of(answers[place]):
                request = self._request(change, held)
                if isinstance(request, bytes):
                    writes[place] = _Write(change.address, held, request)
                else:
                    answers[place] = request
        if not writes:
            return answers
        if self.versions == "external":
            replies = self._write_and_undo_any_harm(list(writes.values()), began)
        else:
            replies = self._send(b"".join(write.request for write in writes.values()), addresses)
        for place, reply in zip(writes, replies, strict=True):
            answers[place] = reply
        return answers

    def _request(self, change: Change, held: _Held) -> bytes | Json:
        """The lines that make a change, or the answer if there is to be no write."""
        index, address = self._indexes.get(change.address["_index"]), change.address
        if index is None or change.seq_no not in (None, held.seq_no):
            return _EDITED
        source, old = verbatim.split_fd(held.source)
        # Claims that were copied in with a document would not follow its text.
        fd = change.fd and ({"claims": None} if "claims" in old else {}) | change.fd
        whole = verbatim.with_fd(source, old | fd) if fd else source
        if self.versions == "external":
            require_room_for_external_versions(index)
            return _same_version_request(address, held.version, whole)
        require_internal_version(address, held.version, held.seq_no)
        if not index.has_final_pipeline:  # It would run on a whole source.
            return _index_request(address | held.if_unchanged, whole)
        if harm := harm_of_update(index, source):
            return {"status": 400, "error": {"reason": harm}}
        update = {"doc": {"fd": fd}, "detect_noop": False} if fd else _REMOVAL
        return ndjson([{"update": address | held.if_unchanged}, update])

    def _write_and_undo_any_harm(self, writes: list[_Write], read_at: float) -> list[Json]:
        if time.time() - read_at > _FRESH_SECONDS:
            raise BusyClusterError("the documents took too long to read.")
        lines = b"".join(read_request(write.address) + write.request for write in writes)
        replies = self._send(lines, (write.address for write in writes), request_timeout=_WAIT_FOR_REPLY)
        return [
            _EDITED if self._undo_any_harm(write.address, write.held, before, answer) else answer
            for write, before, answer in zip(writes, replies[::2], replies[1::2], strict=True)
        ]

    def _undo_any_harm(self, address: Json, held: _Held, before: Json, answer: Json, written: str = "") -> bool:
        """If a write brought a deleted document back, or displaced its owner's, put that right and return True.

        `written` is its source, if that is not `held`'s.
        """
        displaced, ours = _Held.of(before), held._replace(source=written or held.source)
        if answer.get("result") == "created":
            theirs = None
        elif answer.get("result") == "updated" and displaced and displaced != held and not displaced.is_like(held):
            theirs = displaced.source
        else:
            return False
        try:
            patiently(lambda: self._put_back(address, ours, theirs))
        except ClusterError as error:  # Not to be tried again with its batch, which would no longer see the harm.
            raise FdidxError(
                f"Your last write or delete of {address['_id']} in {address['_index']} crossed with fdidx's, and could "
                f"not be put back. Repeat it, then run this again. {error}"
            ) from None
        return True

    def _put_back(self, address: Json, ours: _Held, source: str | None) -> None:
        """Replace our write with the owner's source, or delete it, unless they have written again since."""
        (answer,) = self._send(read_request(address), [address])
        held = _Held.of(answer)
        if held and held.is_like(ours) and source is None:
            (answer,) = self._send(ndjson([{"delete": address | held.if_unchanged}]), [address])
        elif held and held.is_like(ours) and source is not None:
            request = _same_version_request(address, held.version, source)
            before, answer = self._send(read_request(address) + request, [address])
            self._undo_any_harm(address, held, before, answer, source)
        if "error" in answer and answer["status"] != 404:
            raise BusyClusterError(cause(answer["error"]))

    def _send(self, lines: bytes, addresses: Iterable[Json], **params: int) -> list[Json]:
        guards = [bulk.no_new_index(name) for name in {address["_index"] for address in addresses}]
        reply = self.cluster.send_verbatim(f"/_bulk?timeout={_WAIT_FOR_SHARD}", lines + b"".join(guards), **params)
        return bulk.answers_in(verbatim.with_sources_as_text(reply))[: -len(guards)]


def require_internal_version(address: Json, version: int, seq_no: int) -> None:
    """Refuse one that is plainly external: OpenSearch's own count cannot outrun the shard's writes."""
    if version > seq_no + 1:
        raise FdidxError(
            f"{address['_id']} in {address['_index']} has the external version {version}, which a write would raise. "
            "Run `enrich(versions='external')`."
        )


def require_room_for_external_versions(index: ConcreteIndex) -> None:
    """Refuse an index in which no write can safely keep a version."""
    if index.has_final_pipeline:
        raise FdidxError(
            f"{index.name} has external versions and a final pipeline, and no write can spare both. "
            f"{WITHOUT_FINAL_PIPELINE}."
        )
    if index.seconds_to_forget_deletes < _SHORTEST_MEMORY:
        raise FdidxError(
            f"{index.name} has external versions, and forgets a delete so soon that a write could bring a document "
            f"back. Set its index.gc_deletes to {_SHORTEST_MEMORY}s or more; OpenSearch's default is 60s."
        )


def read_request(address: Json) -> bytes:
    """An update that changes nothing, and returns the source.

    Unlike a get, it always asks the primary, and the security plugin refuses it to a user who sees only part.
    """
    return ndjson([{"update": address | {"_source": True}}, {"doc": {}}])


def _same_version_request(address: Json, version: int, source: str) -> bytes:
    return _index_request(address | {"version": version, "version_type": "external_gte"}, source)


def _index_request(action: Json, source: str) -> bytes:
    line = source.replace("\n", " ").replace("\r", " ")  # In a string, they would be escaped.
    return ndjson([{"index": action | {"pipeline": "_none"}}]) + line.encode(errors="surrogatepass") + b"\n"
