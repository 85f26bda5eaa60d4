"""Bulk writes in which every item is accounted for."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from fdidx.cluster.client import Cluster, ndjson, patiently
from fdidx.cluster.errors import BLOCKED, BUSY_STATUSES, BusyClusterError, ClusterError, cause
from fdidx.errors import FdidxError
from fdidx.records import Json
from fdidx.streams import in_threads

T = TypeVar("T")
R = TypeVar("R")

BATCH_BYTES = 4 << 20
_BATCH_WRITES = 500
_WRITERS = 2
_STARTING = 503


class Write(NamedTuple, Generic[T]):
    item: T
    action: Json
    body: Json | None
    """A delete has none."""


class Outcome(NamedTuple, Generic[T]):
    item: T
    status: int
    error: str


def check_rate(rate: float | None) -> None:
    if rate is not None and not 0 < rate < math.inf:
        raise FdidxError("`rate` must be a number above 0.")


def write(cluster: Cluster, writes: Iterable[Write[T]], rate: float | None = None) -> Iterator[Outcome[T]]:
    """One outcome for each write, at no more than `rate` a second. A blocked index stops them all."""

    def send(requests: list[bytes]) -> list[Json]:
        reply = cluster.send_once("POST", "/_bulk", b"".join(requests), filter_path="items.*.status,items.*.error")
        return answers_in(reply)

    requests = ((item, ndjson(filter(None, [action, body]))) for item, action, body in writes)
    return in_batches(send, requests, len, rate)


def answers_in(reply: Json) -> list[Json]:
    """The answer to each item of a bulk request, whatever its action."""
    return [answer for item in reply["items"] for answer in item.values()]


def in_batches(
    send: Callable[[list[R]], list[Json]], requests: Iterable[tuple[T, R]], size: Callable[[R], int], rate: float | None
) -> Iterator[Outcome[T]]:
    """The outcome of each item's request. `send` gives an answer for each, and `size` is in bytes."""
    for outcomes in in_threads(partial(_outcomes, send), _batches(requests, size, rate), _WRITERS, ahead=1):
        yield from outcomes


def _batches(
    requests: Iterable[tuple[T, R]], size: Callable[[R], int], rate: float | None
) -> Iterator[list[tuple[T, R]]]:
    most = max(1, int(min(rate or _BATCH_WRITES, _BATCH_WRITES)))
    batch: list[tuple[T, R]] = []
    total, due = 0, time.monotonic()
    for item, request in requests:
        batch.append((item, request))
        total += size(request)
        if len(batch) >= most or total >= BATCH_BYTES:
            yield batch
            if rate:
                due = max(due + len(batch) / rate, time.monotonic())
                time.sleep(max(due - time.monotonic(), 0))
            batch, total = [], 0
    if batch:
        yield batch


def _outcomes(send: Callable[[list[R]], list[Json]], batch: list[tuple[T, R]]) -> list[Outcome[T]]:
    """Send a batch, and then again whatever part of it the cluster was too busy for."""
    done: list[Outcome[T]] = []

    def send_the_rest() -> None:
        nonlocal batch
        again = []
        for (item, request), answer in zip(batch, send([request for _, request in batch]), strict=True):
            failure = answer.get("error", {})
            if failure.get("type") == BLOCKED and answer["status"] != _STARTING:
                raise ClusterError(
                    f"The index takes no writes: {cause(failure)} Free disk space or lift the block, then "
                    "run this again."
                )
            if answer["status"] in BUSY_STATUSES:
                again.append((item, request))
                why = cause(failure)
            else:
                done.append(Outcome(item, answer["status"], cause(failure)))
        if batch := again:
            raise BusyClusterError(why)

    try:
        patiently(send_the_rest)
    except BusyClusterError as error:
        raise BusyClusterError(
            f"Writes kept failing for a minute: {error} What was written stays; run it again to go on."
        ) from None
    return done
