"""Which queries the corpus covers: the paper's dual filter."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import orjson

from fdidx.cluster.layout import Layout
from fdidx.density.lexicon import FUNCTION
from fdidx.density.sentences import words
from fdidx.evaluation.queries import File, Query
from fdidx.query.clauses import CANDIDATES
from fdidx.query.options import DEEPEST, SearchOptions
from fdidx.query.run import search_many, with_vectors
from fdidx.records import Vector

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


def align(layout: Layout, queries: list[Query], min_cosine: float, min_keywords: int) -> Alignment:
    pairs = with_vectors(layout, [(query.text, query.vector) for query in queries], [SearchOptions("cosine")])

    def matches(asked: list[tuple[Query, tuple[str, Vector | None]]], size: int) -> Iterator[Match]:
        """Queries whose last hit is still close enough are asked again for more."""
        results = search_many(layout, [pair for _, pair in asked], SearchOptions("cosine", size=size))
        again = []
        for (query, pair), result in zip(asked, results, strict=True):
            near = [hit for hit in result if hit.score >= min_cosine]
            if len(near) == size < DEEPEST:
                again.append((query, pair))
                continue
            for hit in near:
                if len(shared := keywords(query.text) & keywords(f"{hit.title} {hit.text}")) >= min_keywords:
                    yield Match(query.id, hit.id, hit.score, sorted(shared))
        if again:
            yield from matches(again, size * 10)

    found = list(matches(list(zip(queries, pairs, strict=True)), CANDIDATES // 10))
    ids = {match.query for match in found}
    covered = {query.id: query.text for query in queries if query.id in ids}
    coverage = len(covered) / len(queries)
    return Alignment(len(queries), covered, coverage, coverage < LOW_COVERAGE, found)
