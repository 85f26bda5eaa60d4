"""Which queries the corpus covers: the paper's dual filter."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import orjson

from fdidx.density.lexicon import FUNCTION
from fdidx.density.sentences import words
from fdidx.evaluation.queries import File
from fdidx.query.options import DEEPEST, SearchOptions
from fdidx.query.queries import Query
from fdidx.query.searcher import Searcher

LOW_COVERAGE = 0.4


@dataclass(frozen=True)
class Match:
    query: str
    document: str
    cosine: float
    keywords: list[str]


@dataclass(frozen=True)
class Alignment:
    queries: int
    covered: dict[str, str]
    coverage: float
    low: bool
    matches: list[Match]

    def write(self, folder: File) -> None:
        """covered.jsonl is a query file, ready for `eval`."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        covered = [{"id": name, "text": text} for name, text in self.covered.items()]
        for name, rows in (("covered", covered), ("matches", [asdict(match) for match in self.matches])):
            Path(folder, f"{name}.jsonl").write_bytes(b"".join(orjson.dumps(row) + b"\n" for row in rows))


def keywords(text: str) -> set[str]:
    return {word for word in words(text) if len(word) > 2 and word not in FUNCTION}


def align(searcher: Searcher, queries: list[Query], min_cosine: float, min_keywords: int) -> Alignment:
    """Match each query with the documents that are near it and share its keywords."""

    def matches(asked: list[Query], size: int) -> Iterator[Match]:
        """Queries whose last hit is still close enough are asked again for more."""
        results = searcher.search_many(asked, SearchOptions(mode="cosine", size=size), with_documents=True)
        again = []
        for query in asked:
            near = [hit for hit in results[query.id] if hit.score >= min_cosine]
            if len(near) == size < DEEPEST:
                again.append(query)
                continue
            for hit in near:
                if len(shared := keywords(query.text) & keywords(f"{hit.title} {hit.text}")) >= min_keywords:
                    yield Match(query.id, hit.id, hit.score, sorted(shared))
        if again:
            yield from matches(again, size * 10)

    found = list(matches(searcher.prepared(queries, ["cosine"]), size=10))
    ids = {match.query for match in found}
    covered = {query.id: query.text for query in queries if query.id in ids}
    coverage = len(covered) / len(queries)
    return Alignment(len(queries), covered, coverage, coverage < LOW_COVERAGE, found)
