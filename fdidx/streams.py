"""Working through long streams in flat memory."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from fdidx.errors import FdidxError

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def in_threads(work: Callable[[T], R], items: Iterable[T], workers: int, ahead: int = 2) -> Iterator[R]:
    """`map` on threads, in order, reading at most `ahead` items for each worker before it yields."""
    return _in_pool(ThreadPoolExecutor(workers), work, items, workers * ahead)


def in_processes(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on every core, for pure Python. Unlike multiprocessing, loky does not run the user's script again."""
    from loky import ProcessPoolExecutor

    # With a timeout, workers end by themselves if this process is killed.
    pool = ProcessPoolExecutor(CORES, timeout=5, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        yield from _in_pool(pool, work, items, CORES * 2)
    except BrokenExecutor:
        raise FdidxError("A worker process was killed, perhaps for lack of memory. Run this again to go on.") from None


def _in_pool(pool: Executor, work: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            while pending and (len(pending) > ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        pool.shutdown(wait=False)
