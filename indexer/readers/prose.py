"""Text and Markdown files, each one document."""

import re
from collections.abc import Iterator, Sequence
from typing import TextIO

from fdidx.indexer.readers.fields import Record
from fdidx.indexer.readers.limits import RECORD_CHARACTERS, TOO_BIG, UnreadableError

_BETWEEN_RULES = re.compile(r"---[ \t]*\n((?:\w[\w-]*:(?: .*)?\n(?:[ \t#-].*\n|\n)*?){1,200}?)---[ \t]*\n")
_TITLE = re.compile(r"^title: *[\"']?(.*?)[\"']? *$\n", re.MULTILINE | re.IGNORECASE)
_HEADING = re.compile(r"\s*# +(.+)\n")
_FRONT_CHARACTERS = 5000
_SENTENCE = re.compile(r"(?:\S+\s+){2}\S*[\w%)][.!?][\"')]?(?:\s|$)")
_WORDS_OF_A_TITLE = 30
# What exporters write above and between records.
_BANNER = re.compile(r"\W*SEARCH QUERY|(?:Provider|Content|Database|Database Provider): |Link to the |Record #|FN ")


def read_prose(stream: TextIO, name: str, relative: str) -> Iterator[Record]:
    """`relative` is the file's path within its folder, and the document's id."""
    text = stream.read(RECORD_CHARACTERS + 1)
    if len(text) > RECORD_CHARACTERS:
        raise UnreadableError(TOO_BIG)
    if "\0" in text:
        raise UnreadableError("this is not text, or not UTF-8. Name its encoding with `encoding`")
    front, text = _split_front_matter(text.replace("\r\n", "\n"))
    named = _TITLE.search(front)
    title = named[1] if named else ""
    if (heading := _HEADING.match(text)) and title in ("", heading[1].strip()) and text[heading.end() :].strip():
        title, text = heading[1], text[heading.end() :]
    if text.strip():
        yield Record(name, {"id": relative, "title": title, "text": text, "front_matter": _TITLE.sub("", front, 1)})


def is_prose(lines: Sequence[str]) -> bool:
    """Whether lines that stand outside a file's records say more than a title would, and so must not be dropped."""
    text = " ".join(line[:1000].strip(" \t,;|") for line in lines if not _BANNER.match(line))
    return len(text.split()) > _WORDS_OF_A_TITLE or bool(_SENTENCE.search(text))


def _split_front_matter(text: str) -> tuple[str, str]:
    """A "Warning: ..." between two rules would also be YAML, so front matter needs a title or keys in lower case."""
    found = _BETWEEN_RULES.match(text[:_FRONT_CHARACTERS])
    if found and (_TITLE.search(found[1]) or not re.search(r"^[A-Z]", found[1], re.MULTILINE)):
        return found[1], text[found.end() :]
    return "", text
