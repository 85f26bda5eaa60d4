"""CSV and TSV as people save them, and Parquet."""

import csv
import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, TextIO

from fdidx.extras import require_extra
from fdidx.indexer.readers.fields import ReadOptions, Record, bare, no_text_hint, roles
from fdidx.indexer.readers.limits import RECORD_CHARACTERS, UnreadableError, whole_lines
from fdidx.records import Problem

_ROWS_ABOVE_HEADER = 50


class Header(NamedTuple):
    known: int
    line: int
    delimiter: str
    columns: tuple[str, ...]
    is_regular: bool
    """Whether the next row has as many cells."""
    is_quoted: bool


def find_header(head: str, options: ReadOptions) -> Header | None:
    """The first line with a text column and another that we know; failing that, the one with the most."""
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_CHARACTERS))
    lines, found = head.split("\n"), []
    for number, line in enumerate(lines[:_ROWS_ABOVE_HEADER], 1):
        for delimiter in ",\t;|":
            columns = tuple(cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), []))
            if known := roles(tuple(filter(None, columns)), options):
                is_sure = "text" in known and len(known) > 1
                found.append(
                    ((is_sure, is_sure and -number, len(known), sum(map(bool, columns)), -number), delimiter, columns)
                )
    if not found:
        return None
    (_, _, known_count, _, line_number), delimiter, columns = max(found, key=lambda each: each[0])
    rest = [line for line in lines[-line_number:-1] or lines[-line_number:] if line.strip()]
    is_regular = len(next(csv.reader(rest, delimiter=delimiter), [])) == len(columns)
    return Header(known_count, -line_number, delimiter, columns, is_regular, _is_quoted(rest, delimiter, len(columns)))


def _is_quoted(lines: list[str], delimiter: str, width: int) -> bool:
    """Programs often write TSV with no quoting, where a quote is only a character."""
    if delimiter != "\t" or any(line.count("\t") != width - 1 for line in lines):
        return True
    try:
        return len(list(csv.reader(lines, delimiter="\t", strict=True))) == len(lines)
    except csv.Error:
        return False


def read_csv(stream: TextIO, name: str, header: Header, options: ReadOptions) -> Iterator[Record | Problem]:
    columns = _checked(header.columns, options)
    body = (line for number, line in whole_lines(stream) if number > header.line)
    rows = csv.reader(
        body,
        delimiter=header.delimiter,
        strict=True,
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
        if any(cells[len(columns) :]):
            yield Problem(place, f"{len(row)} cells under {len(columns)} columns. Put quotes around its text.")
        elif any(cells) and cells != header.columns:
            yield Record(place, dict(zip(columns, row, strict=False)))


def read_parquet(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Record]:
    require_extra("parquet", f"Reading {name}")
    import pyarrow
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        _checked(tuple(table.schema_arrow.names), options)
        rows = (row for batch in table.iter_batches(256, use_threads=False) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield Record(f"{name}:row {number}", row)
    except (pyarrow.ArrowException, io.UnsupportedOperation) as error:
        raise UnreadableError(f"not a whole Parquet file ({error}). Export it again, as a file") from None


def _checked(columns: tuple[str, ...], options: ReadOptions) -> list[str]:
    found = roles(tuple(filter(None, columns)), options)
    if "text" not in found:
        if {"pmid", "firstauthor"} <= set(map(bare, columns)):
            raise UnreadableError(
                "PubMed's CSV export has no abstracts. In PubMed choose Save, then the format PubMed; or "
                "fetch these records with `pubmed(pmids=...)`"
            )
        raise UnreadableError(f"no text column. {no_text_hint(columns)}")
    for role in ("id", "title", "source"):
        if (chosen := getattr(options, f"{role}_field")) and role not in found:
            raise UnreadableError(
                f"no column {chosen}. Its columns are {', '.join(columns[:12])}; check `{role}_field`"
            )
    for role in ("id", "text"):
        if role in found and columns.count(found[role][0]) > 1:
            raise UnreadableError(f"two columns are called {found[role][0]}. Rename one")
    return [
        column if column and column not in columns[:number] else f"{column or 'column'} {number + 1}"
        for number, column in enumerate(columns)
    ]
