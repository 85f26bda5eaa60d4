"""JSON Lines, and JSON that is an array of records, a run of them, or a reply that lists them."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import TextIO

from pydantic_core import from_json

from fdidx.cluster.source import values
from fdidx.indexer.readers.exporters import RECORD_LISTS
from fdidx.indexer.readers.fields import Record
from fdidx.indexer.readers.json_stream import JsonStream, TooBigError
from fdidx.indexer.readers.limits import TOO_BIG, UnreadableError, lines
from fdidx.indexer.readers.roles import ReadOptions, roles, unwrapped
from fdidx.records import Json, Problem

_MOST_MEMBERS = 100
_NOT_AN_OBJECT = 'a record must be a JSON object, like {"id": "1", "text": "..."}.'


def read_json(
    stream: TextIO, name: str, opening: str, named_lines: bool, options: ReadOptions
) -> Iterator[Record | Problem]:
    """`opening` is how the text starts, and `named_lines` whether the file's name says JSON Lines."""
    if _is_lines(opening, named_lines):
        return _read_lines(stream, name)
    return _read_document(JsonStream(stream), name, options)


def _is_lines(opening: str, named_lines: bool) -> bool:
    first, _, rest = opening.partition("\n")
    first, rest = first.rstrip(), rest.lstrip()
    if re.match(r"\[\s*\{", opening) or first == "{":
        return False
    if not rest:
        return named_lines and not first.endswith("}")
    runs_on = first.endswith(("{", "[", ",")) or rest.startswith((",", "]", "}", '"'))
    return named_lines or not (runs_on or first.startswith("["))


def _read_lines(stream: TextIO, name: str) -> Iterator[Record | Problem]:
    for number, line in lines(stream):
        place = f"{name}:{number}"
        if line is None:
            yield Problem(place, f"{TOO_BIG}.")
        elif line := line.strip().lstrip("\ufeff"):
            try:
                yield _record(place, from_json(line.encode(errors="surrogateescape")))
            except ValueError as error:
                why = str(error).replace("line 1 ", "")
                fix = "Name its encoding with `encoding`" if "unicode" in why else "Put one object on each line"
                yield Problem(place, f"not valid JSON ({why}). {fix}.")


def _read_document(stream: JsonStream, name: str, options: ReadOptions) -> Iterator[Record | Problem]:
    number = 0
    try:
        for number, value in enumerate(_values(stream, options), 1):
            yield _record(f"{name}:record {number}", value)
    except UnreadableError as error:
        raise UnreadableError(str(error), error.place or f"record {number + 1}") from None


def _record(place: str, value: object) -> Record | Problem:
    return Record(place, value) if isinstance(value, dict) else Problem(place, _NOT_AN_OBJECT)


def _values(stream: JsonStream, options: ReadOptions) -> Iterator[object]:
    """Only a file that is one object, with no text of its own, is taken for a reply."""
    if stream.peek() == "{":
        try:
            first = stream.value()
        except TooBigError:
            yield from _long_reply(stream, options)
        else:
            is_reply = not stream.peek() and not _has_text(first, options)
            yield from (is_reply and _listed_in(first)) or [first]
    while start := stream.peek():
        if start == "[":
            yield from (stream.value() for _ in stream.elements())
        else:
            yield stream.value()


def _has_text(record: Json, options: ReadOptions) -> bool:
    fields = unwrapped(record)
    return any(fields[field.key] for field in roles(tuple(fields), options).fields.get("text", ()))


def _listed_in(reply: Json) -> list[object]:
    lists = (values(reply, path) for path in RECORD_LISTS)
    return [item for items in lists if any(isinstance(each, dict) for each in items) for item in items]


def _long_reply(stream: JsonStream, options: ReadOptions) -> Iterator[object]:
    """The records of an object that is too big to be one itself."""
    own: Json = {}
    records = _listed_under(stream, "", own)
    first = list(islice(records, 1))
    if not first or _has_text(own, options):
        raise TooBigError
    yield from chain(first, records)
    if _has_text(own, options):
        raise TooBigError


def _listed_under(stream: JsonStream, prefix: str, own: Json) -> Iterator[object]:
    """The records in the object that comes next. Its other members go to `own`."""
    for key in stream.members():
        path = prefix + key
        if stream.peek() == "[" and path in RECORD_LISTS:
            yield from (stream.value() for _ in stream.elements())
        elif stream.peek() == "{" and any(each.startswith(f"{path}.") for each in RECORD_LISTS):
            yield from _listed_under(stream, f"{path}.", {})
        else:
            own[key] = stream.value()
            if len(own) > _MOST_MEMBERS:
                raise TooBigError
