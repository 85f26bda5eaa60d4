"""A record's fields, from its tags and their values. A line that carries on the last one has no tag."""

import re
from functools import cache
from typing import TYPE_CHECKING

from fdidx.indexer.readers.fields import Record
from fdidx.indexer.readers.pubmed_xml import precedence
from fdidx.records import EXPORT, Json

if TYPE_CHECKING:
    from rispy import RisParser

Lines = list[tuple[str, str]]

_TAGS = """TI T1 AB N2 DO PY Y1 DA JF T2 JO JA M3 PT AN DB DP C2 C3 C5 U2 UR L2 L3 ID PM KW AU A1
DI EY EA SO DT UT""".split()
_MARKED_PMID = re.compile(
    r"(?i:pubmed|pmid|medline)[\s:]+(\d+)|pubmed[\w.]*/(\d+)|[?&]D=(?:med|prem|pmnm|mes)\w*&\S*?\bAN=(\d+)"
)


def of_medline(place: str, lines: Lines) -> Record:
    from Bio import Medline

    tags = next(Medline.parse(f"{tag:4}{'-' if tag else ' '} {value}" for tag, value in lines))
    identifiers = [*tags.get("AID", []), tags.get("LID", "")]
    values = {
        "pmid": tags["PMID"],
        "title": tags.get("TI") or " ".join(tags.get("BTI", [])),
        "text": tags.get("AB") or " ".join(tags.get("OAB", [])),
        "doi": next((doi[1] for each in identifiers if (doi := re.search(r"(?<!\S)(\S+) \[doi\]", each))), None),
        "year": tags.get("DP"),
        "journal": tags.get("JT") or tags.get("TA"),
        "publication_types": tags.get("PT"),
        "authors": tags.get("AU"),
        "retracted": "RIN" in tags,
    }
    return Record(place, values, precedence("1", tags.get("LR", ""), xml=False))


def of_ris(place: str, lines: Lines) -> Record:
    tags = _parsed(lines)
    values = {
        "pmid": _pmid_in_ris(tags),
        "title": _joined(tags, "TI", "T1"),
        "text": _joined(tags, "AB", "N2"),
        "doi": _joined(tags, "DO", "L3"),
        "year": _joined(tags, "PY", "Y1", "DA"),
        "journal": _joined(tags, "JF", "T2", "JO", "JA"),
        "publication_types": _listed(tags, "M3", "PT"),
        "authors": tags.get("AU") or tags.get("A1"),
    }
    return Record(place, values, EXPORT, {"keywords": _listed(tags, "KW") or [], "accession": _joined(tags, "AN")})


def of_web_of_science(place: str, lines: Lines) -> Record:
    tags = _parsed(lines)
    values = {
        "pmid": _joined(tags, "PM") or _joined(tags, "UT").partition("MEDLINE:")[2],
        "title": _joined(tags, "TI"),
        "text": _joined(tags, "AB"),
        "doi": _joined(tags, "DI"),
        "year": _joined(tags, "PY", "EY", "EA"),
        "journal": _joined(tags, "SO"),
        "publication_types": _joined(tags, "DT"),
        "authors": tags.get("AU"),
    }
    return Record(place, values, EXPORT)


def _pmid_in_ris(tags: Json) -> str | None:
    """RIS has no tag for it, so each exporter has chosen its own. `ID` is mostly a number within one library."""
    if marked := _MARKED_PMID.search(" ".join(_listed(tags, "C3", "AN", "UR", "L2") or ())):
        return marked[marked.lastindex or 0]
    databases = " ".join(_listed(tags, "DB", "DP") or ()).lower()
    if "scopus" in databases:
        names = ["C2"]
    elif "embase" in databases or re.fullmatch(r"L\d+", _joined(tags, "U2")):
        names = ["C5", "PM"]
    elif "ovid medline" in databases:
        names = ["AN", "ID"]
    else:
        names = ["AN", "C5"] if re.search("pubmed|medline|nlm", databases) else ["PM"]
    return next(iter(_joined(tags, *names).split()), None)


def _parsed(lines: Lines) -> Json:
    """Each tag's lines. rispy reads only from a TY on, so one is put first."""
    as_ris = (f"{tag}  - {value}" if tag else f"      {value}" for tag, value in [("TY", "GEN"), *lines])
    tags: Json = _parser().parse_lines(as_ris)[0]
    return tags


@cache
def _parser() -> "RisParser":
    from rispy import RisParser

    mapping = {tag: tag for tag in ("TY", "ER", *_TAGS)}
    return RisParser(mapping=mapping, list_tags=_TAGS, delimiter_tags_mapping={}, skip_unknown_tags=True)


def _joined(tags: Json, *names: str) -> str:
    """The text of the first of these tags that has any."""
    return next((" ".join(tags[name]) for name in names if any(tags.get(name, ()))), "")


def _listed(tags: Json, *names: str) -> list[str] | None:
    return [part for name in names for line in tags.get(name, ()) for part in line.split(";")] or None
