"""PubMed Central's full texts, in JATS."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO, TextIO

from fdidx.indexer.readers.fields import Record
from fdidx.indexer.readers.xml_records import first_text, read_elements, text_in
from fdidx.records import FULL_TEXT, Problem

if TYPE_CHECKING:
    from lxml.etree import _Element

_UNREAD = ("ref-list", "tex-math", "object-id", "supplementary-material", "sub-article", "response")
_TEASERS = ("graphical", "toc", "teaser")
_LINES = ("p", "title", "tr", "caption", "def-item", "disp-formula", "table-wrap-foot")
# Text has no such characters, and unlike white space they outlast `text_in`.
_LINE_END, _CELL_END, _CITATION = "\ue000", "\ue001", "\ue002"
_CITING = f"{_CITATION}(?:[ ,;–-]*{_CITATION})*"
_CITATIONS = re.compile(rf" ?[\[(] ?{_CITING} ?[\])]|\^?{_CITING}")


def read_jats(stream: BinaryIO | TextIO, name: str) -> Iterator[Record | Problem]:
    return read_elements(stream, name, ["{*}article"], _records)


def _records(article: "_Element", place: str) -> Iterator[Record]:
    _prepare(article)

    def about(*paths: str) -> str:
        return _CITATIONS.sub("", first_text(article, *(f"front/article-meta/{path}" for path in paths)))

    abstracts = article.findall("front/article-meta/abstract")
    parts = [each for each in abstracts if each.get("abstract-type") not in _TEASERS]
    parts += [*article.iterchildren("body", "floats-group"), *article.iterfind("back/app-group")]
    authors = article.iterfind("front/article-meta/contrib-group/contrib[@contrib-type='author']/name")
    retractions = article.findall("front/article-meta/related-article[@related-article-type='retraction-forward']")
    values = {
        "pmid": about("article-id[@pub-id-type='pmid']"),
        "pmcid": about("article-id[@pub-id-type='pmcid']", "article-id[@pub-id-type='pmc']"),
        "doi": about("article-id[@pub-id-type='doi']"),
        "title": about("title-group/article-title"),
        "text": "\n".join(line for part in parts for line in _lines(part)),
        "year": about("pub-date/year"),
        "journal": first_text(article, "front/journal-meta//journal-title"),
        "authors": [" ".join(filter(None, map(text_in, name))) for name in authors] or None,
        "retracted": bool(retractions),
    }
    yield Record(place, values, FULL_TEXT)


def _prepare(article: "_Element") -> None:
    """Drop namespaces and references, and mark the numbers that cite them and where lines and cells end."""
    from lxml import etree

    for element in article.iter(etree.Element):
        element.tag = element.tag.rpartition("}")[2]
    for citation in article.findall(".//xref[@ref-type='bibr']"):
        if not re.search("[A-Za-z]", text_in(citation)):
            citation.text, citation[:] = _CITATION, []
    etree.strip_elements(article, *_UNREAD, with_tail=False)
    for element in article.iter(*_LINES, "label", "term", "td", "th", "break"):
        is_in_cell = next(element.iterancestors("td", "th"), None) is not None
        is_line = element.tag in _LINES and not is_in_cell
        end = f" {_CELL_END} " if element.tag in ("td", "th") else _LINE_END if is_line else " "
        element.text = (_LINE_END if is_line and element.tag in ("caption", "tr") else " ") + (element.text or "")
        element.tail = end + (element.tail or "")


def _lines(part: "_Element") -> Iterator[str]:
    for line in _CITATIONS.sub("", text_in(part)).split(_LINE_END):
        if line.strip(f" {_CELL_END}"):
            yield " ".join(line.strip().removesuffix(_CELL_END).replace(_CELL_END, "|").split())
