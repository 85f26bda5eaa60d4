"""Everything that could be quoted from a document."""

from collections.abc import Iterator
from typing import NamedTuple

from fdidx.density.cleaning import CleanText
from fdidx.density.sentences import Passage, Span
from fdidx.quoting.chunks import Chunk
from fdidx.quoting.company import quotable_runs
from fdidx.quoting.edges import Splitter
from fdidx.quoting.findings import Role, roles
from fdidx.quoting.question import Question
from fdidx.quoting.sources import Document
from fdidx.records import Floats


class Placed(NamedTuple):
    """A sentence of a chunk, with its number among them all."""

    chunk: Chunk
    clean: CleanText
    number: int
    passage: Passage

    @property
    def span(self) -> Span:
        """Its place in the chunk's own text."""
        return self.clean.in_original(self.passage.start, self.passage.end)

    @property
    def text(self) -> str:
        """Word for word."""
        start, end = self.span
        return self.chunk.text[start:end]


class Quote(NamedTuple):
    sentence: Placed
    run: list[Placed]
    """It, and the sentences that must go with it."""
    rank: int
    """Its chunk's."""
    terms: Floats
    """Which of the question's terms it has, or a sentence that it leans on."""
    role: Role


def quotes_of(question: Question, document: Document, splitter: Splitter) -> Iterator[Quote]:
    for chunk, rank in zip(document.chunks, document.ranks, strict=True):
        clean, sentences = splitter.split(chunk)
        passages = [Passage(clean.text, each.start, each.end) for each in sentences]
        placed = [Placed(chunk, clean, number, passage) for number, passage in enumerate(passages)]
        terms = question.terms_in([passage.text for passage in passages], document.forms)
        own_roles = roles(sentences, passages)
        for number, run in quotable_runs(sentences, passages):
            own = terms[number] if run.start == number else terms[run.start : number + 1].max(axis=0)
            yield Quote(placed[number], placed[run.start : run.stop], rank, own, own_roles[number])
