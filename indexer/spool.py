"""Scratch storage on disk, so that memory stays flat. SQLite deletes it, also after `kill -9`."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


def scratch(schema: str) -> sqlite3.Connection:
    database = sqlite3.connect("")
    database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA page_size = 16384; {schema}")
    return database


class Spool(Generic[T]):
    def __init__(self, items: Iterable[T]) -> None:
        self._database = scratch("CREATE TABLE items (item)")
        rows = ((pickle.dumps(item),) for item in items)
        self._count = self._database.executemany("INSERT INTO items VALUES (?)", rows).rowcount

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        return (pickle.loads(item) for (item,) in self._database.execute("SELECT item FROM items"))

    def __del__(self) -> None:
        self._database.close()
