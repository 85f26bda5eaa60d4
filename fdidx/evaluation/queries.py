"""Queries, judgments and TREC run files."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

import numpy as np
from pydantic_core import from_json

from fdidx.columns import bare
from fdidx.errors import FdidxError
from fdidx.evaluation.topics import read_topics
from fdidx.indexer.readers.opening import open_text
from fdidx.indexer.readers.tables import Header, find_header, read_rows
from fdidx.query.hits import SearchResult
from fdidx.query.queries import Query
from fdidx.records import Json, Problem

File = str | os.PathLike[str]
Queries = File | Mapping[str, str]
Qrels = dict[str, dict[str, int]]

_ROWS_ABOVE_HEADER = 20
# Each role's column names, best first.
_COLUMNS = {
    "id": ("id", "qid", "queryid", "topic", "topicid"),
    "text": ("text", "query", "question", "claim", "querytext", "title"),
    "document": ("corpusid", "docid", "documentid", "docno", "pid", "pmid"),
    "grade": ("score", "relevance", "rel", "grade", "label"),
}


def read_queries(source: Queries) -> list[Query]:
    """JSON Lines, TREC topics, a table with a header, `id<TAB>text`, or one query on each line."""
    if isinstance(source, Mapping):
        return [Query(str(name), text) for name, text in source.items()]
    queries: dict[str, Query] = {}
    for number, (place, row) in enumerate(_rows(Path(source), "text"), 1):
        if isinstance(row, str):
            name, tab, text = row.partition("\t")
            row = {"id": name, "text": text} if tab else {"text": row}
        text = _pick(row, "text")
        name = _pick(row, "id") or str(number)
        if not text:
            raise FdidxError(f"{place}: the query has no text. Put it under `text`.")
        if name in queries:
            raise FdidxError(f"{place}: the query id {name} is used twice. Give each its own.")
        try:
            vector = row.get("vector", row.get("embedding"))
            queries[name] = Query(
                name, text, None if vector is None else np.asarray(vector, np.float32), _evidence(row)
            )
        except ValueError:
            raise FdidxError(f"{place}: the vector must be a list of numbers.") from None
    if not queries:
        raise FdidxError(f"{source} holds no queries.")
    return list(queries.values())


def read_qrels(source: File | Qrels) -> Qrels:
    """BEIR's `query-id, corpus-id, score`, TREC's `query 0 document grade`, or pairs, which all get grade 1."""
    if isinstance(source, dict):
        return source
    qrels: Qrels = {}
    rows = [(place, _judgment(row)) for place, row in _rows(Path(source), "document")]
    are_pairs = all(len(cells) == 2 for _, cells in rows)
    for place, cells in rows:
        cells += ["1"] if are_pairs else []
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


def _judgment(row: Json | str) -> list[str]:
    """Its query, its document and, unless it has only two columns, its grade."""
    if isinstance(row, dict):
        return [_pick(row, role) for role in ("id", "document", "grade")[: max(len(row), 2)]]
    cells = re.split(r"\s*\t\s*" if "\t" in row else r"\s*[,;]\s+|\s+" if " " in row else "[,;]", row)
    return [cells[0], *cells[2:]] if len(cells) == 4 else cells


def _evidence(row: Json) -> tuple[str, ...]:
    """One passage or several. A table's cell may hold them as a JSON list."""
    given = row.get("evidence") or []
    if isinstance(given, str) and given.lstrip().startswith('["'):
        with suppress(ValueError):
            given = from_json(given)
    passages = [given] if isinstance(given, str) else given
    if not isinstance(passages, list) or not all(isinstance(each, str) for each in passages):
        return ()  # Another kind of evidence, such as SciFact's sentence numbers.
    return tuple(each for each in passages if each.strip())


def _token(name: str) -> str:
    return re.sub(r"\s", lambda space: quote(space[0]), name)


def _pick(row: Json, role: str) -> str:
    return next((str(row[name]).strip() for name in _COLUMNS[role] if row.get(name) not in (None, "")), "")


def _rows(path: Path, key_role: str) -> Iterator[tuple[str, Json | str]]:
    """Rows with their places and bare names as keys, or the lines themselves where there is no header."""
    with ExitStack() as stack:
        lines = list(open_text(path, stack))
    for number, line in enumerate(lines, 1):
        if re.search("[\udc80-\udcff]", line):
            raise FdidxError(f"{path}:{number}: not UTF-8. Save the file as UTF-8.")
    filled = [(f"{path}:{number}", line.strip()) for number, line in enumerate(lines, 1) if line.strip(" \t\r\n,;")]
    opening = filled[0][1] if filled else ""
    if opening.startswith("{"):
        yield from _json_rows(filled)
    elif re.match(r"\[\s*(?:\{|$)", opening):
        yield from _json_rows([(str(path), "".join(lines))])
    elif key_role == "text" and re.match(r"<[?!]?[A-Za-z-]", opening):
        yield from read_topics("".join(lines), str(path))
    elif header := _header(lines, key_role):
        keys = list(map(bare, header.columns))
        for row in read_rows(lines[header.line :], str(path), header, keys, strict=False):
            if isinstance(row, Problem):
                raise FdidxError(str(row))
            if list(map(bare, row.values.values())) != keys:  # Files that were joined repeat their header.
                yield row.place, dict.fromkeys(filter(None, keys), "") | row.values
    else:
        yield from filled


def _json_rows(texts: list[tuple[str, str]]) -> Iterator[tuple[str, Json]]:
    for place, text in texts:
        try:
            value = from_json(text)
            for row in value if isinstance(value, list) else [value]:
                yield place, {bare(key): item for key, item in row.items()}
        except (ValueError, AttributeError) as error:
            raise FdidxError(f"{place}: not a JSON object ({error}).") from None


def _header(lines: list[str], key_role: str) -> Header | None:
    """These files often have no header, so a question that holds the word "query" must not pass for one."""

    def recognise(columns: tuple[str, ...], delimiter: str) -> list[str]:
        roles = [role for column in columns for role, names in _COLUMNS.items() if bare(column) in names]
        is_short = sum(map(len, columns)) < 40 * len(columns)
        return roles if key_role in roles and is_short and (delimiter != " " or len(roles) > 2) else []

    # A tab comes first, so that a single column of questions keeps its commas.
    head = "\n".join(line.rstrip("\r\n") for line in lines)
    header = find_header(head + "\n", recognise, key_role, delimiters="\t,;| ")
    if not header:
        return None
    is_first = not "".join(lines[: header.line - 1]).strip()
    heads_a_table = len(header.roles) > 1 and header.is_regular and header.line <= _ROWS_ABOVE_HEADER
    return header._replace(is_quoted=True) if is_first or heads_a_table else None
