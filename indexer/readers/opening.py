"""Opening a file or a pipe, gzipped or not, with a look at how it starts."""

import gzip
import io
import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, TextIO, cast

from fdidx.errors import FdidxError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_HEAD = 1 << 18


class Opened(NamedTuple):
    """Read either `binary` or `text`. Both begin at the beginning."""

    start: bytes
    binary: BinaryIO
    head: str
    """`start` as text, with one kind of line break."""
    text: TextIO


def opened(path: Path, encoding: str | None, stack: ExitStack) -> Opened:
    """`-` is standard input."""
    start, binary = _peek(sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb")))
    if start[:2] == b"\x1f\x8b":
        start, binary = _peek(cast(BinaryIO, gzip.GzipFile(fileobj=binary)))
    encoding = encoding or json.detect_encoding(start)
    try:
        # Bytes that do not decode spoil only their own record, which is reported.
        text = stack.enter_context(io.TextIOWrapper(binary, encoding, errors="surrogateescape", newline=""))
    except LookupError:
        raise FdidxError(f"There is no encoding called {encoding}. Try `encoding='cp1252'`.") from None
    head = start.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    return Opened(start, binary, head.replace("\ufeff", ""), text)


def open_text(path: Path, stack: ExitStack) -> TextIO:
    """A small side file, such as queries or judgments, opened as documents are."""
    try:
        return opened(path, None, stack).text
    except OSError as error:
        raise FdidxError(f"Cannot read {path}: {error.strerror or error}.") from None


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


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
