"""JSON Lines, and JSON that is an array of records or a run of them."""

import re
from collections.abc import Iterator
from typing import TextIO

from pydantic_core import from_json

from fdidx.indexer.readers.fields import ReadOptions, Record, roles
from fdidx.indexer.readers.limits import RECORD_CHARACTERS, TOO_BIG, UnreadableError, lines
from fdidx.records import Problem

_NOT_AN_OBJECT = 'a record must be a JSON object, like {"id": "1", "text": "..."}.'
_WRAPPED = re.compile(
    r'\{\s*(?:"\w+"\s*:\s*(?:"[^"\\]*"|[\w.]+)\s*,\s*)*"(documents|docs|records|data|items|results|articles)"\s*:\s*\[\s*\{'
)


def read_json(
    stream: TextIO, name: str, opening: str, named_lines: bool, options: ReadOptions
) -> Iterator[Record | Problem]:
    """`opening` is how the text starts, and `named_lines` whether the file's name says JSON Lines."""
    wrapped = None if named_lines else _WRAPPED.match(opening)
    if wrapped and "text" not in roles(tuple(re.findall(r'"(\w+)"\s*:', wrapped[0])), options):
        return _read_document(stream, name, f"{wrapped[1]}.item")
    if re.match(r"\[\s*\{", opening) or (opening.startswith("[") and not named_lines):
        return _read_document(stream, name, "item")
    # A brace alone on its line starts a record that is spread over several.
    return _read_document(stream, name, "") if re.match(r"\{[ \t]*\n", opening) else _read_lines(stream, name)


def _read_lines(stream: TextIO, name: str) -> Iterator[Record | Problem]:
    for number, line in lines(stream):
        place = f"{name}:{number}"
        if line is None:
            yield Problem(place, f"{TOO_BIG}.")
        elif line := line.strip().lstrip("\ufeff"):
            try:
                value = from_json(line.encode(errors="surrogateescape"))
            except ValueError as error:
                why = str(error).replace("line 1 ", "")
                fix = "Name its encoding with `encoding`" if "unicode" in why else "Put one object on each line"
                yield Problem(place, f"not valid JSON ({why}). {fix}.")
            else:
                yield Record(place, value) if isinstance(value, dict) else Problem(place, _NOT_AN_OBJECT)


class _Metered:
    """The UTF-8 that ijson wants, counted so that one endless record is refused."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.since_record = 0

    def read(self, size: int) -> bytes:
        text = self._stream.read(size)
        self.since_record += len(text)
        if self.since_record > RECORD_CHARACTERS + 2 * size > 0 and text:
            raise ValueError(TOO_BIG)
        return text.encode(errors="surrogateescape")


def _read_document(stream: TextIO, name: str, prefix: str) -> Iterator[Record | Problem]:
    """`prefix` is where the records are, as ijson spells it."""
    import ijson

    source, number = _Metered(stream), 0
    try:
        for number, value in enumerate(ijson.items(source, prefix, use_float=True, multiple_values=True), 1):
            source.since_record = 0
            place = f"{name}:record {number}"
            yield Record(place, value) if isinstance(value, dict) else Problem(place, _NOT_AN_OBJECT)
    except (ijson.JSONError, ValueError) as error:
        why = str(error).splitlines()[0].partition("\\n")[0].removeprefix("b'").rstrip(".")
        fix = "Name its encoding with `encoding`" if "utf" in why.lower() else "Mend the JSON there"
        raise UnreadableError(f"{why}. {fix}", f"record {number + 1}") from None
