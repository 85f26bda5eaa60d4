"""Data goes to stdout; messages and progress go to stderr."""

import dataclasses
import logging
import re
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

import click

from fdidx.cli.wording import in_flags

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ERASE_LINE = "\r\x1b[K"


def clean(text: str) -> str:
    """Text from a document must not steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def erase_progress() -> None:
    if sys.stderr.isatty():
        click.echo(_ERASE_LINE, err=True, nl=False)


def say(message: str) -> None:
    erase_progress()
    click.echo(clean(message), err=True)


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("Warning: " if record.levelno == logging.WARNING else "") + in_flags(record.getMessage()))


class ProgressLine:
    """One line that rewrites itself on a terminal; in a log, a line now and then."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._stage, self._began, self._shown = "", 0.0, 0.0

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        if stage != self._stage:
            self._stage, self._began, self._shown = stage, now, now
        if now - self._shown < (0.1 if self._live else 10) and done != total:
            return
        self._shown = now
        line = f"{stage}: {done:,}" + (f" of {total:,}" if total else "")
        if now - self._began > 1:
            rate = done / (now - self._began)
            line += f", {rate:,.0f} a second"
            if total and 0 < done < total:
                line += f", {(total - done) / rate:,.0f} s left"
        click.echo(_ERASE_LINE * self._live + line, err=True, nl=not self._live or done == total)


def print_json(value: object, *, indent: bool = True) -> None:
    import orjson

    flags = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_SERIALIZE_NUMPY | (orjson.OPT_INDENT_2 if indent else 0)
    click.echo(orjson.dumps(value, default=_plain, option=flags))


def _plain(value: Any) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    return value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else value.model_dump()


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "", lines: bool = False) -> None:
    """A header that starts with > is right-aligned, and one that starts with ~ is the column that wraps."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    if not console.is_terminal:
        console.width = max(console.width, 120)
    table = Table(box=box.HORIZONTALS if lines else box.SIMPLE_HEAD, show_lines=lines, show_edge=False, pad_edge=False)
    for header in headers:
        side: Any = "right" if header.startswith(">") else "left"
        table.add_column(header.lstrip(">~"), justify=side, no_wrap=not header.startswith("~"))
    for row in rows:
        table.add_row(*(Text(clean(str(cell)), style="" if not isinstance(cell, Strong) else "green") for cell in row))
    if title:
        console.print(Text(clean(title), style="bold"))
    console.print(table)


class Strong(str):
    """A cell to draw the eye to."""


def number(value: float | None, spec: str = ".3f") -> str:
    return "–" if value is None else format(value, spec)
