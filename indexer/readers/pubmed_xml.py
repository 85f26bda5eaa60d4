"""PubMed's XML: efetch replies, and baseline and update files."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, TextIO

from fdidx.indexer.readers.fields import Record
from fdidx.indexer.readers.xml_records import first_text, read_elements, text_in
from fdidx.records import PUBMED, Deletion, Problem

if TYPE_CHECKING:
    from lxml.etree import _Element

_RECORDS = ("PubmedArticle", "PubmedBookArticle", "DeleteCitation", "DeleteDocument")


def precedence(version: str, revised: str, *, xml: bool) -> int:
    """A later version beats a later revision, which beats a fuller format. All beat other exports."""
    number, day = (int(part) if part.isdecimal() and len(part) <= 8 else 0 for part in (version, revised.strip()))
    return max(number, 1) * PUBMED + day * 10 + (3 if xml else 2)


def read_xml(stream: BinaryIO | TextIO, name: str) -> Iterator[Record | Deletion | Problem]:
    return read_elements(stream, name, _RECORDS, _items)


def _items(element: "_Element", place: str) -> Iterator[Record | Deletion]:
    if element.tag.startswith("Delete"):
        yield from (Deletion(text_in(pmid), place) for pmid in element.iterfind("PMID"))
        return
    citation = next(element.iterchildren("MedlineCitation", "BookDocument"), element)

    def every(path: str) -> list[str]:
        return [text_in(found) for found in citation.iterfind(path)]

    first = partial(first_text, citation)
    sections = citation.findall(".//Abstract/AbstractText") or citation.findall("OtherAbstract[1]/AbstractText")
    pmid = citation.find("PMID")
    values = {
        "pmid": first("PMID"),
        "title": first("Article/ArticleTitle", "ArticleTitle", "Article/VernacularTitle", "Book/BookTitle"),
        "text": "\n".join(filter(None, map(_section, sections))),
        "doi": element.findtext("*/ArticleIdList/ArticleId[@IdType='doi']")
        or first("Article/ELocationID[@EIdType='doi']"),
        "year": first("Article/Journal/JournalIssue/PubDate/*", "Book/PubDate/Year"),
        "journal": first("Article/Journal/Title"),
        "publication_types": every("Article/PublicationTypeList/*") or every("PublicationType") or None,
        "authors": [
            " ".join(filter(None, map(author.findtext, ("LastName", "Initials", "CollectiveName"))))
            for author in citation.iterfind("Article/AuthorList/Author")
        ]
        or None,
        "retracted": bool(every("CommentsCorrectionsList/*[@RefType='RetractionIn']")),
    }
    version = "1" if pmid is None else pmid.get("Version", "1")
    yield Record(place, values, precedence(version, "".join(every("DateRevised/*")), xml=True))


def _section(element: "_Element") -> str:
    label, text = element.get("Label", ""), text_in(element)
    return f"{label}: {text}" if text and label and label != "UNLABELLED" else text
