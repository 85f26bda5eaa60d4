"""CSV and TSV as people save them: finding the header, and reading the rows under it."""

import csv
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from fdidx.indexer.readers.fields import Record
from fdidx.indexer.readers.limits import RECORD_CHARACTERS
from fdidx.records import Problem

DELIMITERS = ",\t;|"
_ROWS_ABOVE_HEADER = 50

Recogniser = Callable[[tuple[str, ...], str], Collection[str]]
"""Given a line's cells and their delimiter, the roles of those that name a column."""


class Header(NamedTuple):
    line: int
    """Counted from 1."""
    delimiter: str
    columns: tuple[str, ...]
    roles: Collection[str]
    is_regular: bool = True
    """Whether the next row has as many cells."""
    is_quoted: bool = True


def find_header(head: str, recognise: Recogniser, key_role: str, delimiters: str = DELIMITERS) -> Header | None:
    """The first line with a column for `key_role` and another that is known; failing that, the one with the most."""
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_CHARACTERS))
    lines = head.split("\n")
    candidates = []
    for number, line in enumerate(lines[:_ROWS_ABOVE_HEADER], 1):
        for delimiter in delimiters:
            columns = tuple(cell.strip() for cell in _first_row([line], delimiter))
            if roles := recognise(columns, delimiter):
                candidates.append(Header(number, delimiter, columns, roles))
    if not candidates:
        return None
    if sure := [each for each in candidates if key_role in each.roles and len(each.roles) > 1]:
        candidates = [each for each in sure if each.line == sure[0].line]
    header = max(candidates, key=lambda each: (len(each.roles), sum(map(bool, each.columns))))
    below = lines[header.line : -1] or lines[header.line :]  # The head's last line may be cut short.
    rows = [line for line in below if line.strip()]
    first_row = _first_row(rows, header.delimiter)
    return header._replace(is_regular=len(first_row) == len(header.columns), is_quoted=_is_quoted(rows, header))


def _first_row(lines: list[str], delimiter: str) -> list[str]:
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter == " "), [])


def _is_quoted(rows: list[str], header: Header) -> bool:
    """Programs often write TSV with no quoting, where a quote is only a character."""
    if header.delimiter != "\t" or any(row.count("\t") != len(header.columns) - 1 for row in rows):
        return True
    try:
        return len(list(csv.reader(rows, delimiter="\t", strict=True))) == len(rows)
    except csv.Error:
        return False


def read_rows(
    body: Iterable[str], name: str, header: Header, keys: list[str], strict: bool = True
) -> Iterator[Record | Problem]:
    """The lines below a header as records, with a key for each column. Empty rows and repeated headers are skipped."""
    rows = csv.reader(
        body,
        delimiter=header.delimiter,
        strict=strict,
        skipinitialspace=header.delimiter != "\t",
        quoting=csv.QUOTE_MINIMAL if header.is_quoted else csv.QUOTE_NONE,
    )
    while True:
        place = f"{name}:{header.line + rows.line_num + 1}"
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            through = header.line + rows.line_num
            yield Problem(place, f"{error}, in a row that runs to line {through}. Close or double its quotes.")
            continue
        cells = tuple(cell.strip() for cell in row)
        if any(cells[len(keys) :]):
            yield Problem(place, f"{len(row)} cells under {len(keys)} columns. Put quotes around its text.")
        elif any(cells) and cells != header.columns:
            yield Record(place, dict(zip(keys, row, strict=False)))
