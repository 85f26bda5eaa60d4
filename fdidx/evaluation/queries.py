"""Queries, judgments and TREC run files."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import numpy as np
from pydantic_core import from_json

from fdidx.errors import FdidxError
from fdidx.indexer.readers.fields import bare
from fdidx.indexer.readers.files import open_text
from fdidx.query.hits import SearchResult
from fdidx.query.queries import Query
from fdidx.records import Json

File = str | os.PathLike[str]
Queries = File | Mapping[str, str]
Qrels = dict[str, dict[str, int]]

_IDS = ("id", "qid", "queryid", "topic", "topicid")
_TEXTS = ("text", "query", "question", "claim", "querytext", "title")
_DOCUMENTS = ("corpusid", "docid", "documentid", "docno", "pid", "pmid")
_GRADES = ("score", "relevance", "rel", "grade", "label")


def read_queries(source: Queries) -> list[Query]:
    """JSON Lines, a table with a header, `id<TAB>text`, or one query on each line."""
    if isinstance(source, Mapping):
        return [Query(str(name), text) for name, text in source.items()]
    queries: dict[str, Query] = {}
    for number, (place, row) in enumerate(_rows(Path(source), _TEXTS), 1):
        if isinstance(row, str):
            name, tab, text = row.partition("\t")
            row = {"id": name, "text": text} if tab else {"text": row}
        text, name = _pick(row, _TEXTS), _pick(row, _IDS) or str(number)
        if not text:
            raise FdidxError(f"{place}: the query has no text. Put it under `text`.")
        if name in queries:
            raise FdidxError(f"{place}: the query id {name} is used twice. Give each its own.")
        try:
            vector = row.get("vector", row.get("embedding"))
            queries[name] = Query(name, text, None if vector is None else np.asarray(vector, np.float32))
        except ValueError:
            raise FdidxError(f"{place}: the vector must be a list of numbers.") from None
    if not queries:
        raise FdidxError(f"{source} holds no queries.")
    return list(queries.values())


def read_qrels(source: File | Qrels) -> Qrels:
    """BEIR's `query-id, corpus-id, score`, or TREC's `query 0 document grade`."""
    if isinstance(source, dict):
        return source
    qrels: Qrels = {}
    for place, row in _rows(Path(source), _DOCUMENTS):
        if isinstance(row, str):
            cells = re.split(r"\s*\t\s*" if "\t" in row else r"\s+" if " " in row else "[,;]", row)
            cells = [cells[0], *cells[2:]] if len(cells) == 4 else cells
        else:
            cells = [_pick(row, names) for names in (_IDS, _DOCUMENTS, _GRADES)]
        if len(cells) != 3 or not all(cells) or not (grade := re.fullmatch(r"([-+]?\d{1,6})(?:[.,]0+)?", cells[2])):
            raise FdidxError(f"{place}: a judgment needs a query id, a document id and a whole-number grade.")
        qrels.setdefault(cells[0], {})[cells[1]] = int(grade[1])
    if not qrels:
        raise FdidxError(f"{source} holds no judgments.")
    return qrels


def write_run(file: File, results: Iterable[tuple[str, SearchResult]]) -> None:
    """Spaces in an id are percent-encoded. Tools sort by score, so ties are broken as the ranking broke them."""
    lines = []
    for query, result in results:
        last = np.inf
        for hit in result:
            last = min(hit.score, last - 1e-9)
            lines.append(f"{_token(query)} Q0 {_token(hit.id)} {hit.rank} {last:.10f} fdidx-{result.mode}\n")
    Path(file).write_text("".join(lines), encoding="utf-8")


def _token(name: str) -> str:
    return re.sub(r"\s", lambda space: quote(space[0]), name)


def _pick(row: Json, names: tuple[str, ...]) -> str:
    return next((str(row[name]).strip() for name in names if row.get(name) not in (None, "")), "")


def _rows(path: Path, key_columns: tuple[str, ...]) -> Iterator[tuple[str, Json | str]]:
    """Rows with bare names as keys, or the lines themselves where there is no header."""
    with ExitStack() as stack:
        lines = list(open_text(path, stack))
    for number, line in enumerate(lines, 1):
        if re.search("[\udc80-\udcff]", line):
            raise FdidxError(f"{path}:{number}: not UTF-8. Save the file as UTF-8.")
    filled = [(f"{path}:{number}", line.strip()) for number, line in enumerate(lines, 1) if line.strip(" \t\r\n,;")]
    if filled and re.match(r"\{|\[\s*(?:\{|$)", filled[0][1]):
        for place, text in [(str(path), "".join(lines))] if filled[0][1][0] == "[" else filled:
            try:
                value = from_json(text)
                for row in value if isinstance(value, list) else [value]:
                    yield place, {bare(key): item for key, item in row.items()}
            except (ValueError, AttributeError) as error:
                raise FdidxError(f"{place}: not a JSON object ({error}).") from None
        return
    headers = [
        (len(known), -top, delimiter != " ", delimiter, header)
        for top, line in enumerate(lines[:20])
        for delimiter in "\t,;| "
        for header in [[bare(cell) for cell in line.strip("\r\n").split(delimiter)]]
        for known in [set(header) & {*_IDS, *key_columns, *_GRADES}]
        if known & set(key_columns)
        and (len(known) > 1 or not "".join(lines[:top]).strip())
        and (delimiter != " " or len(known) > 2)
        and len(line) < 40 * len(header)
    ]
    if not headers:
        yield from filled
        return
    _, top, _, delimiter, header = max(headers)
    rows = csv.reader(lines[1 - top :], delimiter=delimiter if len(header) > 1 else "\t")
    for cells in rows:
        place = f"{path}:{1 - top + rows.line_num}"
        if any(cells[len(header) :]):
            raise FdidxError(f"{place}: {len(cells)} cells under {len(header)} columns. Put quotes around its text.")
        if any(cell.strip() for cell in cells) and [bare(cell) for cell in cells] != header:
            yield place, dict(zip(header, cells, strict=False))
