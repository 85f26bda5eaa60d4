"""Scratch storage on disk, so that memory stays flat. SQLite deletes it, also after `kill -9`."""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from fdidx.errors import FdidxError

T = TypeVar("T")


def scratch(schema: str) -> sqlite3.Connection:
    database = sqlite3.connect("", check_same_thread=False)  # The garbage collector may close it from any thread.
    database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA page_size = 16384; {schema}")
    return database


@contextmanager
def needing_disk() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise FdidxError(f"Cannot write scratch data ({error}). Free some space, or point TMPDIR elsewhere.") from None


class DiskList(Generic[T]):
    """Items that are read at once, kept on disk, and can be iterated many times."""

    @needing_disk()
    def __init__(self, items: Iterable[T], key: Callable[[T], str] | None = None) -> None:
        """Of items with the same `key`, the last is kept."""
        self._database = scratch("CREATE TABLE items (key UNIQUE, item)")
        rows = ((key and key(item), pickle.dumps(item)) for item in items)
        self._database.executemany("INSERT OR REPLACE INTO items VALUES (?, ?)", rows)
        self._count: int = self._database.execute("SELECT count(*) FROM items").fetchone()[0]

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        yield from (pickle.loads(item) for (item,) in self._database.execute("SELECT item FROM items ORDER BY rowid"))

    def __del__(self) -> None:
        self._database.close()
