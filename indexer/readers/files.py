"""Opening files and folders, and choosing a reader by what a file holds."""

import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO, cast

from fdidx.errors import FdidxError
from fdidx.indexer.readers import json_records, pubmed_xml, table_records, tagged
from fdidx.indexer.readers.fields import ReadOptions, Record, document
from fdidx.indexer.readers.limits import RECORD_CHARACTERS, TOO_BIG, UnreadableError
from fdidx.records import Deletion, Document, Json, Problem

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

Source = str | os.PathLike[str] | Json
Sources = Source | Iterable[Source]
Item = Document | Deletion | Problem

_HEAD = 1 << 18
_PROSE = (".txt", ".text", ".md", ".markdown")
_JSON = (".json", ".jsonl", ".ndjson")
_DATA = (*_JSON, ".csv", ".tsv", ".parquet", ".xml", ".nbib", ".ris", ".medline")
_NOT_TEXT = {
    b"PK\x03\x04": "an Excel, Word or zip file. Save it as CSV or text, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file. Save it as CSV or text",
    b"%PDF": "a PDF. Extract its text first",
}
_TAGGED = ((tagged.MEDLINE_START, tagged.read_medline), (tagged.RIS_START, tagged.read_ris))


def read(sources: Sources, options: ReadOptions) -> Iterator[Item]:
    """What is in files, folders, `-` (standard input) and dictionaries."""
    if isinstance(sources, str | os.PathLike | dict):
        sources = [sources]
    for number, source in enumerate(sources, 1):
        if isinstance(source, dict):
            yield document(Record(f"record {number}", source), "", options)
        elif not isinstance(source, str | os.PathLike):
            yield Problem(f"record {number}", f"a record must be a dict, not {type(source).__name__}.")
        elif (path := Path(source)).is_dir():
            yield from _read_folder(path, options)
        else:
            yield from _read_file(path, path.name, options)


def _read_folder(folder: Path, options: ReadOptions) -> Iterator[Item]:
    any_read = False
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        if path.is_dir() or any(part.startswith(".") for part in inside.parts):
            continue
        if _suffix(path) in _PROSE + _DATA:
            any_read = True
            yield from _read_file(path, inside.as_posix(), options)
        else:
            yield Problem(str(path), "not a text or data file, by its name.", failed=False)
    if not any_read:
        yield Problem(str(folder), "the folder has no text, Markdown or data files.")


def _read_file(path: Path, title: str, options: ReadOptions) -> Iterator[Item]:
    name, file = ("stdin", "") if str(path) == "-" else (str(path), str(path.resolve()))
    has_content = False
    try:
        with ExitStack() as stack:
            for item in _records(path, name, title, options, stack):
                found = document(item, file, options) if isinstance(item, Record) else item
                has_content |= not isinstance(found, Problem) or found.failed
                yield found
    except UnreadableError as error:
        yield Problem(f"{name}:{error.place}" if error.place else name, f"{error}.")
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        yield Problem(name, f"cannot be read to its end ({error}). Check the path, or copy it again.")
    else:
        if not has_content:
            yield Problem(name, "no record has any text. Export it again with abstracts.")


def _records(
    path: Path, name: str, title: str, options: ReadOptions, stack: ExitStack
) -> Iterator[Record | Deletion | Problem]:
    """Choose a file's reader. A new format gets its test here."""
    start, binary = _open(path, options, stack)
    if start.startswith(b"PAR1"):
        return table_records.read_parquet(binary, name, options)
    for magic, what in _NOT_TEXT.items():
        if start.startswith(magic):
            raise UnreadableError(f"this is {what}")
    head, stream = _decoded(start, binary, options)
    stack.enter_context(stream)
    opening, suffix = head.lstrip(), _suffix(path)
    if opening.startswith("<") and (suffix not in _PROSE or "<PubmedArticle" in head):
        if "<!ENTITY" in head:
            raise UnreadableError("it declares XML entities, which are never expanded. Remove them")
        if not re.search("<Pubmed(?:Book)?Article", head):
            raise UnreadableError("this XML is not PubMed's. Export it as RIS, CSV or JSON Lines")
        return pubmed_xml.read_xml(stream if options.encoding else binary, name)
    if re.match(r'\{\s*"|\[\s*\{', opening) or (suffix in _JSON and re.search(r"(?m)^\s*[{\[]", head[:4096])):
        return json_records.read_json(stream, name, opening, suffix in _JSON[1:], options)
    starts = [(found.start(), reader) for pattern, reader in _TAGGED if (found := pattern.search(head[:4096]))]
    header = table_records.document_header(head, options)
    is_table = header and len(header.roles) > 1
    if starts and not (header and is_table and header.line == 1):
        _, read_tagged = min(starts, key=lambda pair: pair[0])
        return read_tagged(stream, name)
    if header and (suffix not in _PROSE or (suffix == ".txt" and is_table and header.is_regular)):
        return table_records.read_csv(stream, name, header, options)
    if suffix in _PROSE or not opening:
        return _prose(stream, name, title)
    raise UnreadableError(
        "no header with a text column, and not JSON, Parquet, PubMed XML, MEDLINE or RIS. Name the column "
        "with `text_field`; give plain text the ending .txt"
    )


def _prose(stream: TextIO, name: str, relative: str) -> Iterator[Record | Problem]:
    text = stream.read(RECORD_CHARACTERS + 1)
    if len(text) > RECORD_CHARACTERS:
        raise UnreadableError(TOO_BIG)
    if "\0" in text:
        raise UnreadableError("this is not text, or not UTF-8. Name its encoding with `encoding`")
    front = re.match(r"---\r?\n(.{0,5000}?)\r?\n---\r?\n", text, re.DOTALL)
    text = text[front.end() :] if front else text
    title = re.search(r"^title:\s*[\"']?(.*?)[\"']?\s*$", front[1], re.MULTILINE) if front else None
    if heading := re.match(r"\s*# +(.+)\n", text):
        title, text = title or heading, text[heading.end() :]
    if text.strip():
        yield Record(name, {"id": relative, "title": title[1] if title else "", "text": text})


def open_text(path: Path, stack: ExitStack) -> TextIO:
    """A small side file, such as queries or judgments, opened as documents are."""
    try:
        return _decoded(*_open(path, ReadOptions(), stack), ReadOptions())[1]
    except OSError as error:
        raise FdidxError(f"Cannot read {path}: {error.strerror or error}.") from None


def _open(path: Path, options: ReadOptions, stack: ExitStack) -> tuple[bytes, BinaryIO]:
    start, stream = _peek(sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb")))
    return _peek(cast(BinaryIO, gzip.GzipFile(fileobj=stream))) if start[:2] == b"\x1f\x8b" else (start, stream)


def _decoded(start: bytes, binary: BinaryIO, options: ReadOptions) -> tuple[str, TextIO]:
    encoding = options.encoding or json.detect_encoding(start)
    try:
        # Bytes that do not decode spoil only their own record, which is reported.
        stream = io.TextIOWrapper(binary, encoding, errors="surrogateescape", newline="")
    except LookupError:
        raise FdidxError(f"There is no encoding called {encoding}. Try `encoding='cp1252'`.") from None
    return start.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n"), stream


def _peek(stream: BinaryIO) -> tuple[bytes, BinaryIO]:
    start = stream.read(_HEAD)
    if isinstance(stream, io.BufferedReader) and stream.seekable():
        stream.seek(-len(start), io.SEEK_CUR)
        return start, stream
    return start, io.BufferedReader(_Replay(start, stream), 1 << 16)


class _Replay(io.RawIOBase):
    """A pipe with its first bytes put back."""

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start, self._rest = io.BytesIO(start), cast(io.BufferedIOBase, rest)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        return self._start.readinto(buffer) or self._rest.readinto1(buffer)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
