"""The claim cache: every answer, on disk as soon as it arrives."""

import json
import sqlite3
import threading
from typing import Any

from fdidx.errors import FdidxError
from fdidx.home import home

FORMAT = 1
SPLIT = "split"
"""Stored in place of an answer where the text had to be asked about in halves."""

_SCHEMA = f"""
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS answers (key TEXT, served TEXT, answer TEXT, PRIMARY KEY (key, served));
CREATE TABLE IF NOT EXISTS models (name TEXT PRIMARY KEY, served TEXT);
CREATE TABLE IF NOT EXISTS jobs (label TEXT PRIMARY KEY, model TEXT, name TEXT, questions TEXT);
PRAGMA user_version = {FORMAT};
"""


class Cache:
    """`model` is the name that is asked for, and `served` the identity of what answered."""

    def __init__(self, model: str) -> None:
        self._model, self._file = model, home() / "claims.sqlite"
        self._file.touch(mode=0o600)  # Claims restate the user's documents.
        self._lock = threading.Lock()
        self._database = sqlite3.connect(self._file, timeout=60, isolation_level=None, check_same_thread=False)
        if self._run("PRAGMA user_version")[0][0] > FORMAT:
            raise FdidxError(f"{self._file} was written by a newer fdidx. Upgrade.")
        for statement in _SCHEMA.split(";"):
            self._run(statement)

    def _run(self, sql: str, *values: str | None) -> list[Any]:
        with self._lock:
            try:
                return self._database.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                raise FdidxError(f"The claim cache {self._file} failed: {error}. Check the disk.") from error

    def last_served(self) -> str | None:
        return next((row[0] for row in self._run("SELECT served FROM models WHERE name = ?", self._model)), None)

    def get(self, key: str, served: str | None) -> str | None:
        rows = self._run("SELECT answer FROM answers WHERE key = ? AND served IN (?, '')", key, served)
        return min((row[0] for row in rows), key=lambda answer: answer == SPLIT, default=None)

    def put(self, key: str, served: str, answer: str) -> None:
        self._run("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", key, served, answer)
        if served:
            self._run("INSERT OR REPLACE INTO models VALUES (?, ?)", self._model, served)

    def jobs(self) -> list[str]:
        """The labels of the batch jobs that have not been collected."""
        return [label for (label,) in self._run("SELECT label FROM jobs WHERE model = ?", self._model)]

    def job(self, label: str) -> tuple[str | None, list[list[str]]]:
        """Its name, if that was saved, and its questions. It has none if it has been collected."""
        rows = self._run("SELECT name, questions FROM jobs WHERE label = ?", label)
        return (rows[0][0], json.loads(rows[0][1])) if rows else (None, [])

    def add_job(self, label: str, questions: list[tuple[str, ...]]) -> None:
        self._run("INSERT INTO jobs VALUES (?, ?, NULL, ?)", label, self._model, json.dumps(questions))

    def name_job(self, label: str, name: str) -> None:
        self._run("UPDATE jobs SET name = ? WHERE label = ?", name, label)

    def drop_job(self, label: str) -> None:
        self._run("DELETE FROM jobs WHERE label = ?", label)
