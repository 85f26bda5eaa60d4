"""MEDLINE (.nbib), RIS and Web of Science's plain text: formats of tagged lines."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple, TextIO

from fdidx.indexer.readers import tagged_fields
from fdidx.indexer.readers.fields import Record
from fdidx.indexer.readers.limits import RECORD_CHARACTERS, TOO_BIG, UnreadableError, whole_lines
from fdidx.indexer.readers.prose import is_prose
from fdidx.records import Problem

_COST_OF_A_LINE = 8
"""In characters, so that millions of tiny lines are past the limit too."""


class Format(NamedTuple):
    sign: re.Pattern[str]
    """Matches a file's text from its first record on."""
    tag: re.Pattern[str]
    """Matches a line's tag, and what parts it from the value."""
    first: str
    """The tag that usually begins a record."""
    last: str | None
    record: Callable[[str, list[tuple[str, str]]], Record]


FORMATS = (
    Format(
        re.compile(r"^PMID- *\d", re.MULTILINE),
        re.compile(r"(?=.{4}-)([A-Z]{2,4}) *- *"),
        "PMID",
        None,
        tagged_fields.of_medline,
    ),
    # Most files have two spaces before the hyphen. In those, "OS - overall survival" is a line of the abstract.
    *(
        Format(
            re.compile(rf"^(?:TY{gap}- +[A-Z]{{3}}|[A-Z][A-Z\d]{gap}- (?:.*\n){{1,300}}?ER +- *$)", re.MULTILINE),
            re.compile(rf"(?=ER +-$|..{gap}[-–])([A-Z][A-Z\d])\s+[-–](?:\s+|$)"),
            "TY",
            "ER",
            tagged_fields.of_ris,
        )
        for gap in (r"\s\s", r"\s{1,2}")
    ),
    Format(
        re.compile(r"^(?:FN .*\nVR \d|PT [A-Z]\s*\n[A-Z]{2} )", re.MULTILINE),
        re.compile(r"(?!FN |VR |EF)([A-Z][A-Z\d])(?:\s|$)"),
        "PT",
        "ER",
        tagged_fields.of_web_of_science,
    ),
)


def read_tagged(stream: TextIO, name: str, format: Format) -> Iterator[Record | Problem]:
    for first, last, lines in _blocks(stream, format):
        place, through = f"{name}:{first}", f"up to line {last}"
        tags = [tag for tag, _ in lines if tag]
        if not tags:
            if is_prose([text for _, text in lines]):
                yield Problem(place, f"the text {through} is in no record. Move it to a file of its own.")
        elif format.last and tags[-1] != format.last:
            yield Problem(place, f"the record {through} has no ER line, so it may be cut short. Export it again.")
        elif _run_together(tags, format) or not (format.last or format.first in tags):
            yield Problem(place, f"a record {through} has lost its first or last line. Export it again.")
        else:
            yield format.record(place, lines)


def _blocks(stream: TextIO, format: Format) -> Iterator[tuple[int, int, list[tuple[str, str]]]]:
    """Each record's lines as tags and values, with its first and last line number; and so the lines between records."""
    block: list[tuple[str, str]] = []
    first = last = size = 0
    for number, line in whole_lines(stream):
        if not (line := line.lstrip("\ufeff").rstrip()):
            continue
        found = format.tag.match(line)
        tag, value = (found[1], line[found.end() :]) if found else ("", line.lstrip())
        if block and _begins_a_block(tag, block, format):
            yield first, last, block
            block = []
        if not block:
            first, size = number, 0
        block.append((tag, value))
        last, size = number, size + len(line) + _COST_OF_A_LINE
        if size > RECORD_CHARACTERS:
            raise UnreadableError(TOO_BIG, str(first))
    if block:
        yield first, last, block


def _begins_a_block(tag: str, block: list[tuple[str, str]], format: Format) -> bool:
    opening = block[0][0]
    if not opening:
        return bool(tag)
    return block[-1][0] == format.last or (tag == format.first and (opening == tag or not format.last))


def _run_together(tags: list[str], format: Format) -> bool:
    """Whether these are two records' tags. One may have several titles or abstracts, but only side by side."""
    runs = [tag for tag, _ in groupby(tags)]
    order = "".join({"TI": "t", "T1": "t", "AB": "a", "N2": "a"}.get(tag, "") for tag in runs)
    has_two_abstracts = runs.count("AB") > 1 or runs.count("N2") > 1
    return tags.count(format.first) > 1 or has_two_abstracts or bool(re.search("ta+t", order))
