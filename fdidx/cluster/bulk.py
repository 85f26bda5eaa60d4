"""Bulk writes in which every item is accounted for."""

import math
import time
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from fdidx.cluster.client import Cluster, ndjson, patiently
from fdidx.cluster.errors import BLOCKED, BUSY_STATUSES, BusyClusterError, cause
from fdidx.errors import FdidxError
from fdidx.records import Json
from fdidx.streams import in_threads

T = TypeVar("T")

_BATCH_BYTES = 4 << 20
_BATCH_WRITES = 500
_WRITERS = 2


class Write(NamedTuple, Generic[T]):
    item: T
    action: Json
    body: Json


class Outcome(NamedTuple, Generic[T]):
    item: T
    status: int
    error: str


def check_rate(rate: float | None) -> None:
    if rate is not None and not 0 < rate < math.inf:
        raise FdidxError("`rate` must be a number above 0.")


def write(cluster: Cluster, writes: Iterable[Write[T]], rate: float | None = None) -> Iterator[Outcome[T]]:
    """One outcome for each write, at no more than `rate` a second. A blocked index stops them all."""
    for outcomes in in_threads(lambda batch: _send(cluster, batch), _batches(writes, rate), _WRITERS, ahead=1):
        yield from outcomes


def _batches(writes: Iterable[Write[T]], rate: float | None) -> Iterator[list[tuple[T, bytes]]]:
    most = max(1, int(min(rate or _BATCH_WRITES, _BATCH_WRITES)))
    batch: list[tuple[T, bytes]] = []
    size, due = 0, time.monotonic()
    for item, action, body in writes:
        batch.append((item, ndjson([action, body])))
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
    """Send a batch, and then again whatever part of it the cluster was too busy for."""
    done: list[Outcome[T]] = []

    def send_the_rest() -> None:
        nonlocal batch
        body = b"".join(lines for _, lines in batch)
        reply = cluster.send_once("POST", "/_bulk", body, filter_path="items.*.status,items.*.error")
        again = []
        for (item, lines), answer in zip(batch, reply["items"], strict=True):
            (result,) = answer.values()
            failure = result.get("error", {})
            if failure.get("type") == BLOCKED:
                raise FdidxError(
                    f"The index takes no writes: {cause(failure)} Free disk space or lift the block, then "
                    "run this again."
                )
            if result["status"] in BUSY_STATUSES:
                again.append((item, lines))
                why = cause(failure)
            else:
                done.append(Outcome(item, result["status"], cause(failure)))
        if batch := again:
            raise BusyClusterError(why)

    try:
        patiently(send_the_rest)
    except BusyClusterError as error:
        raise FdidxError(
            f"Writes kept failing for a minute: {error} What was written stays; run it again to go on."
        ) from None
    return done
