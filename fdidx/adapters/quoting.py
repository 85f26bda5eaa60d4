"""What every adapter does to make a context of its framework's documents."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from fdidx.query.queries import checked_text
from fdidx.quoting.chunks import chunks_of
from fdidx.quoting.context import Context, Source, check_words, quoted
from fdidx.records import Json

T = TypeVar("T")


def cited(
    question: str, items: Sequence[T], as_record: Callable[[T], Json], words: int
) -> tuple[Context, list[tuple[Source, T]]]:
    """The context, and each of its sources with the first of the framework's documents that it came from."""
    check_words(words)
    chunks = chunks_of(map(as_record, items))
    context = quoted(checked_text(question), chunks, words)
    firsts: dict[tuple[str, str], T] = {}
    for chunk, item in zip(chunks, items, strict=True):
        firsts.setdefault((chunk.parent, chunk.title), item)
    pairs = [(source, firsts[source.id, source.title]) for source in context.sources]
    if pairs:  # A warning stands above the first source, and must reach the prompt with it.
        (first, item), *rest = pairs
        pairs = [(replace(first, text=context.text[: context.text.index(first.text)] + first.text), item), *rest]
    return context, pairs


def citation(source: Source) -> Json:
    return {"fd_citation": source.number, "fd_parent": source.id}
