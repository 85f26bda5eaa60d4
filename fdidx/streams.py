"""Working through long streams in flat memory."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import TypeVar

from fdidx.errors import FdidxError

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_SECONDS_TO_START_WORKERS = 0.3
_ITEMS_A_TASK = 100


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def in_background(work: Callable[[], R]) -> Future[R]:
    """Start one call on a thread of its own."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future


def in_threads(work: Callable[[T], R], items: Iterable[T], workers: int, ahead: int = 2) -> Iterator[R]:
    """`map` on threads, in order, reading at most `ahead` items for each worker before it yields."""
    return _in_pool(ThreadPoolExecutor(workers), work, items, workers * ahead)


def on_every_core(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` for pure Python. It begins in this process, and starts workers once the job proves long enough."""
    remaining, spent = iter(items), 0.0
    for item in remaining:
        began = time.thread_time()
        result = work(item)
        spent += time.thread_time() - began
        yield result
        if spent > _SECONDS_TO_START_WORKERS:
            for results in in_processes(partial(_each, work), batched(remaining, _ITEMS_A_TASK)):
                yield from results


def _each(work: Callable[[T], R], items: list[T]) -> list[R]:
    return list(map(work, items))


def _prepare_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed may hold one of the pool's locks, and its workers would wait for ever."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def in_processes(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on a process for each core. Unlike multiprocessing, loky does not run the user's script again."""
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(CORES, initializer=_prepare_worker, initargs=(os.getpid(),))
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
