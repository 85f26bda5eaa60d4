"""Changing `fd` in someone else's documents, and nothing else: no other byte, and not their `_version`.

An update would raise the version, which breaks external versioning, and would parse and rewrite every number. So the
whole source is read, and at once indexed again under the version that it has. A later edit or delete has a higher
version, and wins. Two writes can slip past that: one of the same version, and a delete that the shard has forgotten.
Each write therefore has a second read just ahead of it in the same request, and what it displaced is put back.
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
from fdidx.cluster.partial_updates import harm_of_update
from fdidx.errors import FdidxError
from fdidx.records import Json

T = TypeVar("T")

_FRESH_SECONDS = 15
"""The longest that a source may wait between its read and its write."""
_WAIT_FOR_SHARD = "1s"
"""Too short to span a restart, in which a shard forgets its deletes. The next try reads again."""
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

    @property
    def is_versioned_externally(self) -> bool:
        """Surely so, since OpenSearch's own count cannot outrun the shard's writes. Others may be too."""
        return self.version > self.seq_no + 1

    def is_like(self, other: "_Held") -> bool:
        """Whether the two differ only by what fdidx has written."""
        owners_parts = {verbatim.split_fd(each.source)[0] for each in (self, other)}
        return self.version == other.version and len(owners_parts) == 1


@dataclass
class Rewriter:
    cluster: Cluster
    layout: Layout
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
        writes: list[tuple[int, _Held, bytes]] = []
        for place, change in enumerate(changes):
            if held := _Held.of(answers[place]):
                request = self._request(change, held)
                if isinstance(request, bytes):
                    writes.append((place, held, read_request(change.address) + request))
                else:
                    answers[place] = request
        if time.time() - began > _FRESH_SECONDS:
            raise BusyClusterError("the documents took too long to read.")
        replies = self._send(b"".join(request for _, _, request in writes), addresses) if writes else []
        for (place, held, _), before, answer in zip(writes, replies[::2], replies[1::2], strict=True):
            answers[place] = _EDITED if self._undo_any_harm(changes[place].address, held, before, answer) else answer
        return answers

    def _request(self, change: Change, held: _Held) -> bytes | Json:
        """The lines that make a change, or the answer if there is to be no write."""
        index, address = self._indexes.get(change.address["_index"]), change.address
        if index is None or change.seq_no not in (None, held.seq_no):
            return _EDITED
        source, old = verbatim.split_fd(held.source)
        # Claims that were copied in with a document would not follow its text.
        fd = change.fd and ({"claims": None} if "claims" in old else {}) | change.fd
        if index.has_final_pipeline:  # It would run on a whole source.
            if harm := harm_of_update(index, source, held.is_versioned_externally):
                return {"status": 400, "error": {"reason": harm}}
            update = {"doc": {"fd": fd}, "detect_noop": False} if fd else _REMOVAL
            return ndjson([{"update": address | held.if_unchanged}, update])
        if fd:
            source = verbatim.with_fd(source, old | fd)
        forgets_deletes = index.seconds_to_forget_deletes < _SHORTEST_MEMORY
        if forgets_deletes and held.is_versioned_externally:
            raise FdidxError(
                f"{index.name} has external versions, and forgets a delete so soon that a write could bring a document "
                f"back. Set its index.gc_deletes to {_SHORTEST_MEMORY}s or more; OpenSearch's default is 60s."
            )
        if index.data_stream or forgets_deletes:
            return _index_request(address | held.if_unchanged, source)
        return _same_version_request(address, held.version, source)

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

    def _send(self, lines: bytes, addresses: Iterable[Json]) -> list[Json]:
        guards = [bulk.no_new_index(name) for name in {address["_index"] for address in addresses}]
        reply = self.cluster.send_verbatim(f"/_bulk?timeout={_WAIT_FOR_SHARD}", lines + b"".join(guards))
        return bulk.answers_in(verbatim.with_sources_as_text(reply))[: -len(guards)]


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
