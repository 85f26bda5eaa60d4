"""CSV and TSV as people save them, and Parquet."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple, TextIO

from fdidx.indexer.readers.fields import ReadOptions, Record, bare, no_text_hint, roles
from fdidx.indexer.readers.limits import RECORD_CHARACTERS, UnreadableError, whole_lines
from fdidx.records import Problem

_ROWS_ABOVE_HEADER = 50


class Header(NamedTuple):
    known: int
    width: int
    line: int
    delimiter: str
    columns: tuple[str, ...]


def find_header(head: str, options: ReadOptions) -> Header | None:
    """Of the first lines, under each separator, the one with the most column names that we know."""
    headers = []
    for number, line in enumerate(islice(io.StringIO(head, newline=None), _ROWS_ABOVE_HEADER), 1):
        for delimiter in ",\t;|":
            columns = tuple(cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), []))
            if known := len(roles(tuple(filter(None, columns)), options)):
                headers.append(Header(known, sum(map(bool, columns)), number, delimiter, columns))
    return max(headers, key=lambda header: (header.known, header.width, -header.line), default=None)


def read_csv(stream: TextIO, name: str, header: Header, options: ReadOptions) -> Iterator[Record | Problem]:
    columns = _checked(header.columns, options)
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_CHARACTERS))
    body = (line for number, line in whole_lines(stream) if number > header.line)
    if header.width == 1 and len(columns) == 1 and name.lower().endswith(".tsv"):
        header = header._replace(delimiter="\t")
    rows = csv.reader(body, delimiter=header.delimiter, strict=True, skipinitialspace=header.delimiter != "\t")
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
                "fetch these records with `fdidx pubmed --pmids FILE`"
            )
        raise UnreadableError(f"no text column. {no_text_hint(columns)}")
    for role in ("id", "text"):
        if role in found and columns.count(found[role][0]) > 1:
            raise UnreadableError(f"two columns are called {found[role][0]}. Rename one")
    return [
        column if column and column not in columns[:number] else f"{column or 'column'} {number + 1}"
        for number, column in enumerate(columns)
    ]
