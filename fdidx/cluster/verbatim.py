"""Editing a document's JSON as text. Parsed and written again, its 250.10 would become 250.1."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

import orjson

from fdidx.records import Json

_SKIMMER = json.JSONDecoder(parse_float=len)
"""Finds where a value ends. To convert a vector's numbers would take as long again."""
_SOURCE = ',"_source":'
_BETWEEN = re.compile(r"[\s:,]*")


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def with_sources_as_text(reply: str) -> Json:
    """A reply in which each document's `_source` is the text that OpenSearch sent."""
    pieces, done = [], 0
    # Inside a string its quotes would be escaped, and one inside a source is passed over with that source.
    while (found := reply.find(_SOURCE, done)) >= 0:
        start = _past_separators(reply, found + len(_SOURCE))
        _, end = _SKIMMER.raw_decode(reply, start)
        pieces += [reply[done:start], json.dumps(reply[start:end])]
        done = end
    return dict(json.loads("".join([*pieces, reply[done:]])))


def split_fd(source: str) -> tuple[str, Json]:
    """A source without its `fd`, and that `fd`."""
    members = list(_members(source)) if '"fd"' in source else []
    for place, member in enumerate(members):
        if member.key == "fd":
            start = members[place - 1].end if place else member.start
            end = members[1].start if not place and len(members) > 1 else member.end
            fd = json.loads(source[member.value_start : member.end])
            return source[:start] + source[end:], fd if isinstance(fd, dict) else {}
    return source, {}


def with_fd(source: str, fd: Json) -> str:
    """Adds `fd` to a source that has none, so that `split_fd` gives the same text back."""
    head = source[:-1].rstrip()
    comma = "" if head == "{" else ","
    return f'{head}{comma}"fd":{orjson.dumps(fd).decode()}{source[len(head) :]}'


def _members(source: str) -> Iterator[_Member]:
    start = _past_separators(source, 1)
    while source[start] != "}":
        key, end = _SKIMMER.raw_decode(source, start)
        value_start = _past_separators(source, end)
        _, end = _SKIMMER.raw_decode(source, value_start)
        yield _Member(key, start, value_start, end)
        start = _past_separators(source, end)


def _past_separators(text: str, start: int) -> int:
    return next(_BETWEEN.finditer(text, start)).end()
