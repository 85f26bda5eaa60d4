"""Bulk writes in which every item is accounted for."""

import time
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from fdidx.cluster.connection import Cluster, ClusterError, cause, dumps
from fdidx.errors import FdidxError
from fdidx.records import Json
from fdidx.streams import in_threads

T = TypeVar("T")

_BATCH_BYTES = 4 << 20
_WRITERS = 2
_WAITS = (0.5, 1, 2, 4, 8, 15, 30)
_BUSY = (0, 429, 502, 503, 504)


class Write(NamedTuple, Generic[T]):
    item: T
    action: Json
    body: Json


class Outcome(NamedTuple, Generic[T]):
    item: T
    status: int
    error: str


def write(cluster: Cluster, writes: Iterable[Write[T]], rate: float | None = None) -> Iterator[Outcome[T]]:
    """One outcome for each write, at no more than `rate` a second. A blocked index stops them all."""
    for outcomes in in_threads(lambda batch: _send(cluster, batch), _batches(writes, rate), _WRITERS, ahead=1):
        yield from outcomes


def _batches(writes: Iterable[Write[T]], rate: float | None) -> Iterator[list[tuple[T, bytes]]]:
    most = min(500, max(int(rate), 1)) if rate else 500
    batch: list[tuple[T, bytes]] = []
    size, due = 0, time.monotonic()
    for item, action, body in writes:
        batch.append((item, b"%b\n%b\n" % (dumps(action), dumps(body))))
        size += len(batch[-1][1])
        if len(batch) >= most or size >= _BATCH_BYTES:
            yield batch
            if rate:
                due = max(due + len(batch) / rate, time.monotonic())
                time.sleep(max(due - time.monotonic(), 0))
            batch, size = [], 0
    if batch:
        yield batch


def _send(cluster: Cluster, batch: list[tuple[T, bytes]]) -> list[Outcome[T]]:
    done: list[Outcome[T]] = []
    for wait in (0, *_WAITS):
        time.sleep(wait)
        try:
            reply = cluster.send(
                "POST",
                "/_bulk",
                b"".join(lines for _, lines in batch),
                filter_path="items.*.status,items.*.error",
            )
        except ClusterError as error:
            if error.status not in _BUSY or error.kind == "cluster_block_exception":
                raise
            why = str(error)
            continue
        again = []
        for (item, lines), answer in zip(batch, reply["items"], strict=True):
            (result,) = answer.values()
            failure = result.get("error", {})
            if failure.get("type") == "cluster_block_exception":
                raise FdidxError(
                    f"The index takes no writes: {cause(failure)} Free disk space or lift the block, then "
                    "run the same command again."
                )
            if result["status"] in _BUSY:
                again.append((item, lines))
                why = cause(failure)
            else:
                done.append(Outcome(item, result["status"], cause(failure)))
        if not (batch := again):
            return done
    raise FdidxError(f"Writes kept failing for a minute: {why} What was written stays; run it again to go on.")
