"""Bulk writes in which every item is accounted for."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from fdidx.cluster.client import ndjson, patiently
from fdidx.cluster.errors import BLOCKED, BUSY_STATUSES, NO_INDEX, BusyClusterError, ClusterError, cause
from fdidx.cluster.index_client import IndexClient
from fdidx.errors import FdidxError
from fdidx.records import Json
from fdidx.streams import in_threads

T = TypeVar("T")
R = TypeVar("R")

BATCH_BYTES = 4 << 20
_BATCH_WRITES = 500
_WRITERS = 2
_STARTING = 503
_TOO_LARGE = 413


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


def write(index: IndexClient, writes: Iterable[Write[T]], rate: float | None = None) -> Iterator[Outcome[T]]:
    """One outcome for each write, at no more than `rate` a second. A blocked or deleted index stops them all."""

    def send(requests: list[tuple[str, bytes]]) -> list[Json]:
        index.require_same_cluster()
        names, lines = zip(*requests, strict=True)
        body = b"".join([*lines, *map(no_new_index, set(names))])
        reply = index.cluster.send_once("POST", "/_bulk", body, filter_path="items.*.status,items.*.error")
        return answers_in(reply)[: len(requests)]

    def request(action: Json, body: Json | None) -> tuple[str, bytes]:
        (address,) = action.values()
        return address["_index"], ndjson([action, body] if body else [action])

    requests = ((item, request(action, body)) for item, action, body in writes)
    return in_batches(send, requests, lambda each: len(each[1]), rate)


def no_new_index(name: str) -> bytes:
    """An item that changes nothing, and keeps its request from creating this index if it is gone.

    OpenSearch creates no index for which any item requires an alias.
    """
    return ndjson([{"update": {"_index": name, "_id": "fdidx-no-new-index", "require_alias": True}}, {"doc": {}}])


def answers_in(reply: Json) -> list[Json]:
    """The answer to each item of a bulk request, whatever its action."""
    return [answer for item in reply["items"] for answer in item.values()]


def in_batches(
    send: Callable[[list[R]], list[Json]], requests: Iterable[tuple[T, R]], size: Callable[[R], int], rate: float | None
) -> Iterator[Outcome[T]]:
    """The outcome of each item's request. `send` gives an answer for each, and `size` is in bytes."""
    most_bytes = BATCH_BYTES

    def outcomes(batch: list[tuple[T, R]]) -> list[Outcome[T]]:
        """A gateway may take less than OpenSearch does. Later batches keep under what it has refused."""
        nonlocal most_bytes
        try:
            return _outcomes(send, batch)
        except ClusterError as error:
            if error.status != _TOO_LARGE:
                raise
            if len(batch) == 1:
                return [Outcome(batch[0][0], _TOO_LARGE, str(error))]
            most_bytes = min(most_bytes, sum(size(request) for _, request in batch) // 2)
            return outcomes(batch[: len(batch) // 2]) + outcomes(batch[len(batch) // 2 :])

    for some in in_threads(outcomes, _batches(requests, size, lambda: most_bytes, rate), _WRITERS, ahead=1):
        yield from some


def _batches(
    requests: Iterable[tuple[T, R]], size: Callable[[R], int], most_bytes: Callable[[], int], rate: float | None
) -> Iterator[list[tuple[T, R]]]:
    most = max(1, int(min(rate or _BATCH_WRITES, _BATCH_WRITES)))
    batch: list[tuple[T, R]] = []
    total, due = 0, time.monotonic()
    for item, request in requests:
        batch.append((item, request))
        total += size(request)
        if len(batch) >= most or total >= most_bytes():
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
            if failure.get("type") == NO_INDEX:
                raise ClusterError(f"The index was deleted during the run ({cause(failure)}), so it has stopped.")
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
