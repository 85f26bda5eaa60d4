"""PubMed's XML: efetch replies, and baseline and update files."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO, TextIO, cast

from fdidx.indexer.readers.fields import Record
from fdidx.indexer.readers.limits import RECORD_CHARACTERS, TOO_BIG, UnreadableError
from fdidx.records import Deletion, Problem

if TYPE_CHECKING:
    from lxml.etree import _Element

_RECORDS = ("PubmedArticle", "PubmedBookArticle", "DeleteCitation", "DeleteDocument")
_BLOCK = 1 << 16


def precedence(version: str, revised: str, *, xml: bool) -> int:
    """A later version beats a later revision, which beats a fuller format. All beat other exports."""
    numbers = [int(part) if part.isdecimal() and len(part) <= 8 else 0 for part in (version, revised.strip())]
    return numbers[0] * 10**9 + numbers[1] * 10 + (3 if xml else 2)


def read_xml(stream: BinaryIO | TextIO, name: str) -> Iterator[Record | Deletion | Problem]:
    from lxml import etree

    parser = etree.XMLPullParser(tag=_RECORDS, resolve_entities=False, load_dtd=False, no_network=True)
    block, since_record = stream.read(_BLOCK).lstrip(), 0
    try:
        while block:
            since_record += len(block)
            try:
                parser.feed(block)
            finally:  # The records before a fault are whole.
                for _, element in cast("Iterator[tuple[str, _Element]]", parser.read_events()):
                    since_record = 0
                    yield from _items(element, f"{name}:{element.sourceline}")
                    element.clear()
                    while element.getprevious() is not None:
                        del cast("_Element", element.getparent())[0]
            if since_record > RECORD_CHARACTERS + _BLOCK:
                raise UnreadableError(TOO_BIG)
            block = stream.read(_BLOCK)
        parser.close()
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"not well-formed XML ({error.msg}). Download it again", str(error.lineno)) from None


def _items(element: "_Element", place: str) -> Iterator[Record | Deletion | Problem]:
    from lxml import etree

    if element.tag.startswith("Delete"):
        yield from (Deletion(_text(pmid)) for pmid in element.iterfind("PMID"))
        return
    if (entity := next(element.iter(etree.Entity), None)) is not None:
        yield Problem(place, f"the entity {entity.text} is never expanded. Write the character itself.")
        return
    citation = next(element.iterchildren("MedlineCitation", "BookDocument"), element)

    def every(path: str) -> list[str]:
        return [_text(found) for found in citation.iterfind(path)]

    def first(*paths: str) -> str:
        return next((text for path in paths for text in every(path) if text), "")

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
    yield Record(place, values, precedence(version, "".join(every("DateRevised/*")), xml=True), citation=True)


def _section(element: "_Element") -> str:
    label, text = element.get("Label", ""), _text(element)
    return f"{label}: {text}" if text and label and label != "UNLABELLED" else text


def _text(element: "_Element") -> str:
    return " ".join(_inline(element).split())


def _inline(element: "_Element") -> str:
    """Markup dropped, but 10<sup>6</sup> as 10^6."""
    own = (element.text or "") if isinstance(element.tag, str) else ""
    inner = own + "".join(_inline(child) + (child.tail or "") for child in element)
    return f"^{inner}" if element.tag == "sup" and inner.strip()[:1] not in ("", "®", "™") else inner
