"""How big a record may be. All are far above a book's chapter or a PubMed record."""

from collections.abc import Iterator
from itertools import chain
from typing import TextIO

from fdidx.errors import FdidxError

RECORD_CHARACTERS = 10_000_000
NESTING = 32
ID_BYTES = 480
COLUMNS = 20_000
TOO_DEEP = f"the record is nested more than {NESTING} deep. Flatten it"
TOO_BIG = f"the record is over the limit of {RECORD_CHARACTERS:,} characters. Split it up"
_MOST_SKIPPED = 4


class UnreadableError(FdidxError):
    """The rest of a file cannot be read. `place` is where, if that is known."""

    def __init__(self, message: str, place: str = "") -> None:
        super().__init__(message)
        self.place = place


def lines(stream: TextIO) -> Iterator[tuple[int, str | None]]:
    """Numbered lines. One past the limit is skipped without being held, and comes as None; one far past it ends all."""
    number = 0
    while line := stream.readline(RECORD_CHARACTERS + 1):
        number += 1
        if len(line) <= RECORD_CHARACTERS:
            yield number, line
            continue
        rests = chain([line], (stream.readline(RECORD_CHARACTERS) for _ in range(_MOST_SKIPPED)))
        if not any(rest[-1:] in "\r\n" for rest in rests):
            raise UnreadableError(TOO_BIG, str(number))
        yield number, None


def whole_lines(stream: TextIO) -> Iterator[tuple[int, str]]:
    """Numbered lines, for formats that cannot find their next record after a skipped one."""
    for number, line in lines(stream):
        if line is None:
            raise UnreadableError(TOO_BIG, str(number))
        yield number, line
