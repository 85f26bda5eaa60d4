"""TREC's topic files: XML, or the older kind whose fields have no closing tags."""

import html
import re
from collections.abc import Iterator

from fdidx.errors import FdidxError
from fdidx.records import Json

_OPENING = re.compile(r"<top(?:ic)?[\s>]", re.IGNORECASE)
_TOPIC = re.compile(r"<top(?:ic)?([^<>]*)>(.*)</top(?:ic)?>", re.IGNORECASE | re.DOTALL)
_NUMBER = re.compile(r"\b(?:number|num|id)\s*=\s*[\"']([^\"']*)")
_FIELD = re.compile(r"<(?!(?:i|b|em|sub|sup)>)([A-Za-z_]+)[^<>]*>")
_MARKUP = re.compile(r"</?[A-Za-z_]+>|<!\[CDATA\[|\]\]>")
_LABEL = re.compile(r"^(?:Number|Topic|Description):\s*")
_QUERY_FIELDS = ("query", "title", "question", "summary", "description", "desc")
_PATIENT_FIELDS = ("disease", "gene", "treatment", "field")


def read_topics(text: str, name: str) -> Iterator[tuple[str, Json]]:
    """Each topic's place, with its id and its shortest wording."""
    starts = [found.start() for found in _OPENING.finditer(text)]
    if not starts:
        raise FdidxError(f"{name}: this XML has no TREC topics. Put one query on each line, or use JSON Lines.")
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(text)], strict=True), 1):
        place = f"{name}:topic {number}"
        if not (topic := _TOPIC.match(text, start, end)):
            raise FdidxError(f"{place}: it has no closing tag, so it may be cut short.")
        own_text, *parts = _FIELD.split(topic[2])
        fields = {tag.lower(): _plain(value) for tag, value in zip(parts[::2], parts[1::2], strict=True)}
        given = _NUMBER.search(topic[1])
        named = (value for tag, value in zip(parts[::2], parts[1::2], strict=True) if tag.lower() in _PATIENT_FIELDS)
        patient = " ".join(map(_plain, named))
        query = next(filter(None, map(fields.get, _QUERY_FIELDS)), patient or _plain(own_text))
        yield (
            place,
            {"id": given[1] if given else fields.get("num", "").lstrip("0") or fields.get("number"), "text": query},
        )


def _plain(text: str) -> str:
    return _LABEL.sub("", " ".join(html.unescape(_MARKUP.sub("", text)).split()))
