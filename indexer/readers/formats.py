"""Choosing a file's reader by what it holds."""

import csv
import re
from collections.abc import Iterator

from fdidx.indexer.readers import jats, json_records, pubmed_xml, refusals, table_records, tagged
from fdidx.indexer.readers.fields import Record
from fdidx.indexer.readers.limits import UnreadableError
from fdidx.indexer.readers.opening import Opened
from fdidx.indexer.readers.prose import is_prose, read_prose
from fdidx.indexer.readers.roles import ReadOptions
from fdidx.indexer.readers.tables import Header, share_of_rows
from fdidx.records import Deletion, Problem

Records = Iterator[Record | Deletion | Problem]

_MARKDOWN = (".md", ".markdown")
_PROSE = (".txt", ".text", *_MARKDOWN)
_JSON_LINES = (".jsonl", ".ndjson")
_JSON = (".json", *_JSON_LINES)
SUFFIXES = (*_PROSE, *_JSON, ".csv", ".tsv", ".parquet", ".xml", ".nxml", ".nbib", ".ris", ".medline", ".ciw")
"""Those of the files that are read in a folder."""

_SEARCHED = 1 << 15
_NAMES = re.compile(r'[\w "]{1,40}(?:([,;|])[\w"][\w "]{0,40})+')
_MOSTLY = 0.8
_LINES_OF_A_TITLE = 3


def records_in(file: Opened, name: str, relative: str, suffix: str, options: ReadOptions) -> Records:
    """A new format gets its test here. `relative` is the id that the file gets if it is prose."""
    if file.start.startswith(b"PAR1"):
        return table_records.read_parquet(file.binary, name, options)
    refusals.refuse_binary(file.start)
    opening = file.head.lstrip()
    if _is_json(opening, suffix):
        return json_records.read_json(file.text, name, opening, suffix in _JSON_LINES, options)
    records = _xml(file, name, options) or _lines(file, name, suffix, options)
    if records:
        return records
    if opening.startswith("<?xml") or (opening.startswith("<") and suffix not in _PROSE):
        raise UnreadableError("this XML is not PubMed's, nor JATS. Export it as RIS, CSV or JSON Lines")
    if suffix in _PROSE or not opening:
        return read_prose(file.text, name, relative)
    raise UnreadableError(
        "no header with a text column, and not JSON, Parquet, XML, MEDLINE or RIS. Name the column with `text_field`, "
        "or export it as RIS. If it is one document's prose, give it the ending .txt"
    )


def _is_json(opening: str, suffix: str) -> bool:
    lines = [line for line in opening[:_SEARCHED].split("\n") if line.strip()]
    objects = sum(line.startswith('{"') for line in lines)
    if suffix in _MARKDOWN:
        return objects == len(lines) > 1
    if objects > len(lines) / 2:  # Perhaps under a line of some program's log.
        return True
    if suffix in _JSON:
        return bool(re.search(r"(?m)^ *[{\[]", opening[:4096]))
    return bool(re.match(r'\{\s*"|\[\s*\{', opening))


def _xml(file: Opened, name: str, options: ReadOptions) -> Records | None:
    is_pubmeds = re.search("<Pubmed(?:Book)?Article", file.head)
    if not (file.head.lstrip().startswith("<") and (is_pubmeds or "<article-meta" in file.head)):
        return None
    if "<!ENTITY" in file.head:
        raise UnreadableError("it declares XML entities, which are never expanded. Remove them")
    stream = file.text if options.encoding else file.binary
    return pubmed_xml.read_xml(stream, name) if is_pubmeds else jats.read_jats(stream, name)


def _lines(file: Opened, name: str, suffix: str, options: ReadOptions) -> Records | None:
    """The records of a table or a tagged format, if the file is one and not prose that quotes one."""
    opening = file.head.lstrip()[:_SEARCHED]
    header = None if suffix in _MARKDOWN else table_records.document_header(file.head, options)
    has_columns_first = header and len(header.roles) > 1 and not "".join(header.above).strip()

    def is_quoted_in_prose(start: int) -> bool:
        if suffix in _MARKDOWN:
            return start > 0
        return suffix in _PROSE and start > len(opening) / 2 and is_prose(opening[:start].splitlines())

    starts = [(found.start(), format) for format in tagged.FORMATS if (found := format.sign.search(opening))]
    if starts and not has_columns_first:
        start, format = min(starts, key=lambda pair: pair[0])
        return None if is_quoted_in_prose(start) else tagged.read_tagged(file.text, name, format)
    if suffix in _MARKDOWN:
        return None
    if not has_columns_first and (other := refusals.other_export(opening)) and not is_quoted_in_prose(other[0]):
        raise other[1]
    if header and (suffix not in _PROSE or _is_table(file.head, header)):
        return table_records.read_csv(file.text, name, header, options)
    if _is_bare_table(file.head):
        raise UnreadableError(
            "a table with no text column that fdidx knows. Add a header, or name the column with `text_field`. If it "
            "is one document, give it the ending .md"
        )
    return None


def _is_table(head: str, header: Header) -> bool:
    """Of a .txt file. Unless the header opens it, whatever is not a row would be lost."""
    above = [line for line in header.above if line.strip()]
    if len(header.columns) < 2:
        return False
    if not above and len(header.roles) > 1 and (header.is_regular or header.delimiter == "\t"):
        return True
    return share_of_rows(head, header) >= _MOSTLY or (len(header.roles) > 1 and _is_titled_table(head, header, above))


def _is_titled_table(head: str, header: Header, above: list[str]) -> bool:
    below = head.split("\n", header.line - 1)[-1]
    is_all_rows = share_of_rows(below, header._replace(line=1)) >= _MOSTLY
    return header.is_regular and is_all_rows and len(above) <= _LINES_OF_A_TITLE and not is_prose(above)


def _is_bare_table(head: str) -> bool:
    """Whether every line has as many cells, parted by tabs or as the names on the first line are."""
    lines = [line.strip() for line in head.split("\n")[:-1] if line.strip()]
    names = _NAMES.fullmatch(lines[0]) if lines else None
    widths = {len(row) for row in csv.reader(lines, delimiter=names[1] if names else "\t")}
    return len(lines) > 2 and len(widths) == 1 and widths != {1}
