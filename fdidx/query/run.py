"""Sending searches' requests: one search alone, or many at a time."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import TypeVar

from fdidx.cluster.client import dumps, path
from fdidx.cluster.errors import refusal, require_whole
from fdidx.cluster.layout import Layout
from fdidx.query.hits import SearchResult
from fdidx.query.options import SearchOptions
from fdidx.query.search import Search, chosen_mode, embed_queries
from fdidx.records import Json, Vector
from fdidx.streams import CORES, batched, in_threads

T = TypeVar("T")
Steps = Generator[list[Json], list[Json], T]

_BATCH = 25


def run(search: Search, steps: Steps[T]) -> T:
    return _together(search.layout, [(search, steps)])[0]


def search_many(
    layout: Layout, queries: Iterable[tuple[str, Vector | None]], options: SearchOptions, light: bool = False
) -> Iterator[SearchResult]:
    def batch_results(batch: list[tuple[str, Vector | None]]) -> list[SearchResult]:
        searches = [Search(layout, text, vector, options, light) for text, vector in batch]
        return _together(layout, [(search, search.steps()) for search in searches])

    for results in in_threads(batch_results, batched(queries, _BATCH), CORES + 1):
        yield from results


def with_vectors(
    layout: Layout, queries: Sequence[tuple[str, Vector | None]], options: Iterable[SearchOptions]
) -> list[tuple[str, Vector | None]]:
    """The queries, embedded once for all the searches that will need it."""
    if all(vector is not None for _, vector in queries) or all(
        chosen_mode(layout, each, False).startswith("bm25") for each in options
    ):
        return list(queries)
    texts = [text for text, _ in queries]
    batches = in_threads(lambda batch: embed_queries(layout, batch), batched(texts, _BATCH), CORES)
    return list(zip(texts, (vector for batch in batches for vector in batch), strict=True))


def _together(layout: Layout, searches: list[tuple[Search, Steps[T]]]) -> list[T]:
    results: dict[int, T] = {}
    replies: dict[int, list[Json] | None] = dict.fromkeys(range(len(searches)))
    while replies:
        asked: dict[int, list[Json]] = {}
        for number, reply in replies.items():
            steps = searches[number][1]
            try:
                asked[number] = next(steps) if reply is None else steps.send(reply)
            except StopIteration as end:
                results[number] = end.value
        requests = [(searches[number][0].params, body) for number, bodies in asked.items() for body in bodies]
        answers = iter(_send(layout, requests))
        replies = {number: [next(answers) for _ in bodies] for number, bodies in asked.items()}
    return [results[number] for number in range(len(searches))]


def _send(layout: Layout, requests: list[tuple[dict[str, str], Json]]) -> list[Json]:
    cluster = layout.cluster
    if len(requests) < 2:
        return [cluster.search(layout.name, body, **params) for params, body in requests]
    lines = b"".join(
        b"%b\n%b\n" % (dumps(params), dumps(body | {"search_pipeline": "_none"})) for params, body in requests
    )
    replies: list[Json] = cluster.send("POST", path(layout.name, "_msearch"), lines)["responses"]
    for reply, (_, body) in zip(replies, requests, strict=True):
        if "error" in reply:
            raise refusal(cluster.url, reply["status"], reply)
        require_whole(reply, body)
    return replies
