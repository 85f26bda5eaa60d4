"""Documents in tables: CSV, TSV and Parquet."""

import io
from collections.abc import Iterator
from typing import BinaryIO, TextIO

from fdidx.columns import bare
from fdidx.extras import require_extra
from fdidx.indexer.readers.fields import ReadOptions, Record, no_text_hint, roles
from fdidx.indexer.readers.limits import UnreadableError, whole_lines
from fdidx.indexer.readers.tables import Header, find_header, read_rows
from fdidx.records import Problem


def document_header(head: str, options: ReadOptions) -> Header | None:
    """The header of a table of documents, if a file starts as one."""
    return find_header(head, lambda columns, _: roles(tuple(filter(None, columns)), options), key_role="text")


def read_csv(stream: TextIO, name: str, header: Header, options: ReadOptions) -> Iterator[Record | Problem]:
    body = (line for number, line in whole_lines(stream) if number > header.line)
    yield from read_rows(body, name, header, _checked(header.columns, options))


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
