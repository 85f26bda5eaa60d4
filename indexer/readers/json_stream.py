"""A long JSON text, one value at a time, so that no more than a record is ever held or parsed."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from fdidx.indexer.readers.limits import RECORD_CHARACTERS, TOO_BIG, TOO_DEEP, UnreadableError

_BLOCK = 1 << 18
_TOKEN = re.compile(r"[^\s\ufeff]")
_DECODER = json.JSONDecoder()
_LONGEST_TOKEN = 20


class TooBigError(UnreadableError):
    def __init__(self) -> None:
        super().__init__(TOO_BIG)


class JsonStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._text, self._at = "", 0
        self._lines_before = self._characters_before = 0

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (token := _TOKEN.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = token.start()
        return token[0]

    def value(self) -> Any:
        """Parse the next value. If it is too big, the stream stays before it."""
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                may_be_cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - _LONGEST_TOKEN
                if not (may_be_cut and self._read_more()):
                    raise self._invalid(error.msg.removesuffix(" at"), error.pos) from None
            except RecursionError:
                raise UnreadableError(TOO_DEEP) from None
            except ValueError:
                raise UnreadableError("a number has thousands of digits. Put quotes around it") from None
            else:
                number_may_go_on = isinstance(value, int | float) and end > len(self._text) - _LONGEST_TOKEN
                if not (number_may_go_on and self._read_more()):
                    self._at = end
                    return value

    def elements(self) -> Iterator[None]:
        """Stop before each element of the array that comes next, which the caller must then take."""
        return self._parts("[", "]")

    def members(self) -> Iterator[str]:
        """Each key of the object that comes next. The caller must then take its value."""
        for _ in self._parts("{", "}"):
            key = str(self.value())
            self._take(":")
            yield key

    def _parts(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._take(closing)

    def _take(self, expected: str) -> None:
        if self.peek() != expected:
            raise self._invalid(f"Expecting '{expected}'", self._at)
        self._at += 1

    def _invalid(self, why: str, at: int) -> UnreadableError:
        line, character = self._lines_before + self._text.count("\n", 0, at) + 1, self._characters_before + at + 1
        return UnreadableError(f"not valid JSON ({why}, at character {character:,}). Mend it there", str(line))

    def _read_more(self) -> bool:
        """Double what is held of the current value, and return whether there was more."""
        held = len(self._text) - self._at
        if held > RECORD_CHARACTERS:
            raise TooBigError
        more = self._stream.read(min(max(held, _BLOCK), RECORD_CHARACTERS + 1 - held))
        if more:
            self._lines_before += self._text.count("\n", 0, self._at)
            self._characters_before += self._at
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
