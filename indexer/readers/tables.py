"""CSV and TSV as people save them: finding the header, and reading the rows under it."""

import csv
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from fdidx.indexer.readers.fields import Record
from fdidx.indexer.readers.limits import RECORD_CHARACTERS, TOO_BIG, UnreadableError
from fdidx.records import Problem

if TYPE_CHECKING:
    from _csv import Reader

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
    above: tuple[str, ...]
    """The lines before it."""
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
            columns = tuple(cell.strip() for cell in first_row([line], delimiter))
            if roles := recognise(columns, delimiter):
                candidates.append(Header(number, delimiter, columns, roles, tuple(lines[: number - 1])))
    if not candidates:
        return None
    if sure := [each for each in candidates if key_role in each.roles and len(each.roles) > 1]:
        candidates = [each for each in sure if each.line == sure[0].line]
    header = max(candidates, key=lambda each: (len(each.roles), sum(map(bool, each.columns))))
    below = lines[header.line : -1] or lines[header.line :]  # The head's last line may be cut short.
    rows = [line for line in below if line.strip()]
    row = first_row(rows, header.delimiter)
    return header._replace(is_regular=_fills(row, header), is_quoted=_is_quoted(rows, header))


def share_of_rows(head: str, header: Header) -> float:
    """How much of a text is the header and rows with a cell for each column."""
    lines = head.split("\n")
    rows = _reader(lines[header.line - 1 :], header, strict=False)
    sizes = [(sum(map(len, row)), _fills(row, header)) for row in rows]
    total = sum(map(len, lines[: header.line - 1])) + sum(size for size, _ in sizes)
    return sum(size for size, is_row in sizes if is_row) / max(total, 1)


def _reader(lines: Iterable[str], header: Header, strict: bool) -> "Reader":
    return csv.reader(
        lines,
        delimiter=header.delimiter,
        strict=strict,
        skipinitialspace=header.delimiter != "\t",
        quoting=csv.QUOTE_MINIMAL if header.is_quoted else csv.QUOTE_NONE,
    )


def _fills(row: list[str], header: Header) -> bool:
    return len(row) >= len(header.columns) and not any(row[len(header.columns) :])


def first_row(lines: list[str], delimiter: str) -> list[str]:
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter == " "), [])


def _is_quoted(rows: list[str], header: Header) -> bool:
    """Programs often write TSV with no quoting, where a quote is only a character."""
    if header.delimiter != "\t" or any(row.count("\t") != len(header.columns) - 1 for row in rows):
        return True
    try:
        quoted = list(csv.reader(rows, delimiter="\t", strict=True))
    except csv.Error:
        return False
    return len(quoted) == len(rows) or all(len(row) == len(header.columns) for row in quoted)


def _may_be_several(row: list[str], header: Header) -> bool:
    """Whether the lines that quotes have made one row of a TSV would each be a whole row without them."""
    if header.delimiter != "\t" or len(header.columns) == 1:
        return False
    lines = [line for line in "\t".join(row).split("\n") if line.strip()]
    return len(lines) > 1 and all(line.count("\t") == len(header.columns) - 1 for line in lines)


def read_rows(
    body: Iterable[str], name: str, header: Header, keys: list[str], strict: bool = True
) -> Iterator[Record | Problem]:
    """The lines below a header as records, with a key for each column. Empty rows and repeated headers are skipped."""
    first = size = 0
    names = sorted(header.columns)

    def metered() -> Iterator[str]:
        nonlocal size
        for line in body:
            size += len(line)
            if size > RECORD_CHARACTERS:
                raise UnreadableError(f"{TOO_BIG}, or close its quotes", str(first))
            yield line

    rows = _reader(metered(), header, strict)
    while True:
        first, size = header.line + rows.line_num + 1, 0
        place = f"{name}:{first}"
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            through = header.line + rows.line_num
            yield Problem(place, f"{error}, in a row that runs to line {through}. Close or double its quotes.")
            continue
        cells = tuple(cell.strip().lstrip("\ufeff") for cell in row)
        if any(cells[len(keys) :]):
            yield Problem(place, f"{len(row)} cells under {len(keys)} columns. Put quotes around its text.")
        elif header.line + rows.line_num > first and _may_be_several(row, header):
            through = header.line + rows.line_num
            yield Problem(place, f"the lines to {through} may be one quoted row or several. Save the table as CSV.")
        elif cells != header.columns and sorted(cells) == names:
            raise UnreadableError("a second header, in another order. Give each table a file of its own", str(first))
        elif any(cells) and cells != header.columns:
            yield Record(place, dict(zip(keys, row, strict=False)))
