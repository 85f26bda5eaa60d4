"""Documents in tables: CSV, TSV and Parquet."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO, TextIO

from fdidx.columns import bare
from fdidx.extras import require_extra
from fdidx.indexer.readers.fields import Record, no_text_hint
from fdidx.indexer.readers.limits import COLUMNS, RECORD_CHARACTERS, TOO_BIG, UnreadableError, whole_lines
from fdidx.indexer.readers.prose import is_prose
from fdidx.indexer.readers.roles import ReadOptions, roles
from fdidx.indexer.readers.tables import Header, find_header, first_row, read_rows
from fdidx.records import Problem

if TYPE_CHECKING:
    from pyarrow.parquet import FileMetaData

_BATCH_BYTES = 64 << 20
_BATCH_ROWS = 256
_BYTES_FOR_EACH_ROW = 4096
_IMPLAUSIBLE_RATIO = 200


def document_header(head: str, options: ReadOptions) -> Header | None:
    """The header of a table of documents, if a file starts as one."""

    def recognise(columns: tuple[str, ...], _: str) -> list[str]:
        fields = roles(tuple(filter(None, columns)), options).fields
        return [role for role, each in fields.items() if any(not field.inner for field in each)]

    return find_header(head, recognise, key_role="text")


def read_csv(stream: TextIO, name: str, header: Header, options: ReadOptions) -> Iterator[Record | Problem]:
    keys = _checked(header.columns, options)
    if _is_under_content(header, options):
        raise UnreadableError(
            f"the header seems to be line {header.line}, and what stands above it is more than a title. Remove that, "
            "or name the text's column with `text_field`. If the file is one document, give it the ending .md"
        )
    if not header.is_regular and any(is_prose([column]) for column in header.columns):
        raise UnreadableError("the header seems to run into a row. Put it on a line of its own", str(header.line))
    body = (line for number, line in whole_lines(stream) if number > header.line)
    yield from read_rows(body, name, header, keys)


def _is_under_content(header: Header, options: ReadOptions) -> bool:
    """Whether prose, rows or another header stand above it."""
    cells = (first_row([line], header.delimiter) for line in header.above)
    rows = [filled for row in cells if (filled := tuple(filter(str.strip, row)))]
    is_table = sum(len(row) >= len(header.columns) for row in rows) > 1
    has_header = any("text" in roles(row, options).fields for row in rows[:-1])
    return is_table or has_header or is_prose([" ".join(row) for row in rows])


def read_parquet(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Record]:
    require_extra("parquet", f"Reading {name}")
    import pyarrow
    from pyarrow import parquet

    try:
        size = stream.seek(0, io.SEEK_END)
        table = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        _checked(tuple(table.schema_arrow.names), options)
        number, at_once = 0, _rows_at_once(table.metadata, size)
        for batch in table.iter_batches(at_once, use_threads=False):
            if batch.nbytes > RECORD_CHARACTERS * batch.num_rows:
                raise UnreadableError(TOO_BIG, f"row {number + 1}")
            for row in batch.to_pylist():
                number += 1
                yield Record(f"{name}:row {number}", row)
        if number != table.metadata.num_rows:
            raise pyarrow.ArrowInvalid(f"{number:,} of {table.metadata.num_rows:,} rows")
    except (pyarrow.ArrowException, io.UnsupportedOperation, OverflowError) as error:
        raise UnreadableError(f"not a whole Parquet file ({error}). Export it again, as a file") from None


def _rows_at_once(metadata: "FileMetaData", size: int) -> int:
    """A value is stored once however often it repeats, so a small file's rows can be big."""
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    for group in groups:  # Not its columns, since pyarrow aborts on one that is damaged.
        most = min(RECORD_CHARACTERS * max(group.num_rows, 1), max(_BATCH_BYTES, _IMPLAUSIBLE_RATIO * size))
        if group.total_byte_size > most:
            raise UnreadableError(f"its {size:,} bytes unpack to {group.total_byte_size:,}, so {TOO_BIG}")
    largest: int = max([1, *(group.total_byte_size for group in groups)])
    return max(1, min(_BATCH_BYTES // largest, size // _BYTES_FOR_EACH_ROW, _BATCH_ROWS))


def _checked(columns: tuple[str, ...], options: ReadOptions) -> list[str]:
    if len(columns) > COLUMNS:
        raise UnreadableError(f"it has {len(columns):,} columns, and the limit is {COLUMNS:,}. Drop some")
    found = roles(tuple(filter(None, columns)), options).fields
    if "text" not in found:
        if {"pmid", "firstauthor"} <= set(map(bare, columns)):
            raise UnreadableError(
                "PubMed's CSV export has no abstracts. In PubMed choose Save, then the format PubMed; or "
                "fetch these records with `pubmed(pmids=...)`"
            )
        raise UnreadableError(f"no text column. {no_text_hint(columns)}")
    for role in ("id", "title", "source"):
        if (chosen := options.chosen(role)) and role not in found:
            raise UnreadableError(
                f"no column {chosen}. Its columns are {', '.join(columns[:12])}; check `{role}_field`"
            )
    for role in ("id", "text"):
        if role in found and columns.count(found[role][0].key) > 1:
            raise UnreadableError(f"two columns are called {found[role][0].key}. Rename one")
    first_use = {column: number for number, column in reversed(list(enumerate(columns)))}
    return [
        column if column and first_use[column] == number else f"{column or 'column'} {number + 1}"
        for number, column in enumerate(columns)
    ]
