"""MEDLINE (.nbib) and RIS: formats of tagged lines."""

import re
from collections.abc import Iterator
from typing import TextIO

from fdidx.indexer.readers.fields import Record
from fdidx.indexer.readers.limits import RECORD_CHARACTERS, TOO_BIG, whole_lines
from fdidx.indexer.readers.pubmed_xml import precedence
from fdidx.records import Json, Problem

MEDLINE_START = re.compile(r"^\ufeff?PMID- *\d", re.MULTILINE)
RIS_START = re.compile(r"^\ufeff?TY {1,2}- ", re.MULTILINE)
_RIS_TAG = re.compile(r"^([A-Z][A-Z\d])\s{1,2}-(?:\s+|$)")


def _records(stream: TextIO, name: str, start: re.Pattern[str]) -> Iterator[tuple[str, list[str]] | Problem]:
    """Each record's lines, so that the parsers hold one at a time and an error has a line number."""
    place, held, size = "", list[str](), 0
    for number, line in whole_lines(stream):
        if start.match(line):
            if place:
                yield (place, held) if size <= RECORD_CHARACTERS else Problem(place, f"{TOO_BIG}.")
            place, held, size = f"{name}:{number}", [], 0
        size += len(line)
        if line.strip() and size <= RECORD_CHARACTERS:
            held.append(line.lstrip("\ufeff").rstrip())
    if place:
        yield (place, held) if size <= RECORD_CHARACTERS else Problem(place, f"{TOO_BIG}.")


def read_medline(stream: TextIO, name: str) -> Iterator[Record | Problem]:
    from Bio import Medline

    for item in _records(stream, name, MEDLINE_START):
        if isinstance(item, Problem):
            yield item
            continue
        place, lines = item
        tags = next(Medline.parse(map(_medline_indented, lines)))
        identifiers = [*tags.get("AID", []), tags.get("LID", "")]
        values = {
            "pmid": tags["PMID"],
            "title": tags.get("TI") or " ".join(tags.get("BTI", [])),
            "text": tags.get("AB") or " ".join(tags.get("OAB", [])),
            "doi": next((doi[1] for each in identifiers if (doi := re.search(r"(\S+) \[doi\]", each))), None),
            "year": tags.get("DP"),
            "journal": tags.get("JT") or tags.get("TA"),
            "publication_types": tags.get("PT"),
            "authors": tags.get("AU"),
            "retracted": "RIN" in tags,
        }
        yield Record(place, values, precedence("1", tags.get("LR", ""), xml=False), citation=True)


def _medline_indented(line: str) -> str:
    """A line with no tag carries on the last one, also where an editor has taken its indent away."""
    has_tag = line[4:5] == "-" and line[:4].isupper()
    return line if has_tag else " " * 6 + line.lstrip()


def read_ris(stream: TextIO, name: str) -> Iterator[Record | Problem]:
    import rispy

    tags = "TY TI T1 AB N2 DO PY Y1 DA JF T2 JO JA M3 PT AN DB DP C2 C3 C5 UR AU A1 ER".split()
    parser = rispy.RisParser(
        mapping={tag: tag for tag in tags}, list_tags=tags[1:], delimiter_tags_mapping={}, skip_unknown_tags=True
    )
    for item in _records(stream, name, RIS_START):
        if isinstance(item, Problem):
            yield item
        elif parsed := parser.parse_lines(_RIS_TAG.sub(r"\1  - ", line) for line in item[1]):
            yield Record(item[0], _ris_values(parsed[0]), citation=True)
        else:
            yield Problem(item[0], "the record has no ER line, so it may be cut short. Export it again.")


def _ris_values(tags: Json) -> Json:
    def first(*names: str) -> list[str]:
        return next((tags[name] for name in names if any(tags.get(name, ()))), [])

    # RIS has no tag for a PMID, and its ID is only a number within one library.
    databases = " ".join(first("DB") + first("DP")).lower()
    marked = re.search(
        r"(?i:pubmed|pmid)[\s:]+(\d+)|pubmed[\w.]*/(\d+)", " ".join(first("C3") + first("AN") + first("UR"))
    )
    numbers = (
        first("C5") if "embase" in databases else first("AN") if re.search("pubmed|medline|nlm", databases) else []
    )
    return {
        "pmid": (marked[1] or marked[2]) if marked else next(iter(numbers), None),
        "title": " ".join(first("TI", "T1")),
        "text": " ".join(first("AB", "N2")),
        "doi": " ".join(first("DO")),
        "year": " ".join(first("PY", "Y1", "DA")),
        "journal": " ".join(first("JF", "T2", "JO", "JA")),
        "publication_types": [part for each in first("M3") + first("PT") for part in each.split(";")] or None,
        "authors": first("AU", "A1") or None,
    }
