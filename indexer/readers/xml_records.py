"""The elements of an XML file that are records, one at a time, and their text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, BinaryIO, TextIO, TypeVar, cast

from fdidx.indexer.readers.limits import RECORD_CHARACTERS, TOO_BIG, UnreadableError
from fdidx.records import Problem

if TYPE_CHECKING:
    from lxml.etree import _Element

T = TypeVar("T")

_BLOCK = 1 << 16
_MATHS = {"msup": "^", "mfrac": "/"}


def read_elements(
    stream: BinaryIO | TextIO, name: str, tags: Sequence[str], read: Callable[["_Element", str], Iterable[T]]
) -> Iterator[T | Problem]:
    """What `read` makes of each element with one of these tags, given its place."""
    from lxml import etree

    for element in _elements(stream, tags):
        place = f"{name}:{element.sourceline}"
        if (entity := next(element.iter(etree.Entity), None)) is not None:
            yield Problem(place, f"the entity {entity.text} is never expanded. Write the character itself.")
        else:
            yield from read(element, place)
        element.clear()
        while element.getprevious() is not None and (parent := element.getparent()) is not None:
            del parent[0]


def _elements(stream: BinaryIO | TextIO, tags: Sequence[str]) -> Iterator["_Element"]:
    from lxml import etree

    parser = etree.XMLPullParser(tag=tags, resolve_entities=False, load_dtd=False, no_network=True)
    block, since_record = stream.read(_BLOCK).lstrip(), 0
    try:
        while block:
            since_record += len(block)
            try:
                parser.feed(block)
            finally:  # The records before a fault are whole.
                for _, element in cast("Iterator[tuple[str, _Element]]", parser.read_events()):
                    since_record = 0
                    yield element
            if since_record > RECORD_CHARACTERS + _BLOCK:
                raise UnreadableError(TOO_BIG)
            block = stream.read(_BLOCK)
        parser.close()
    except etree.XMLSyntaxError as error:
        raise UnreadableError(
            f"not well-formed XML ({' '.join(error.msg.split())}). Download it again", str(error.lineno)
        ) from None


def text_in(element: "_Element") -> str:
    """On one line, without markup, but with 10<sup>6</sup> as 10^6."""
    return " ".join(_inline(element).split())


def first_text(element: "_Element", *paths: str) -> str:
    """The first text that one of these paths leads to."""
    return next((text for path in paths for found in element.iterfind(path) if (text := text_in(found))), "")


def _inline(element: "_Element") -> str:
    own = (element.text or "") if isinstance(element.tag, str) else ""
    between = _MATHS.get(element.tag.rpartition("}")[2], "") if len(element) else ""
    inner = own + between.join(_inline(child) + (child.tail or "") for child in element)
    return f"^{inner}" if element.tag == "sup" and inner.strip()[:1] not in ("", "®", "™") else inner
