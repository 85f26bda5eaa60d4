"""A context, and the steps that make one from retrieved chunks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from numbers import Real

from fdidx.errors import FdidxError
from fdidx.query.hits import Hit
from fdidx.query.queries import checked_text
from fdidx.quoting.bearing import bearing
from fdidx.quoting.choosing import chosen
from fdidx.quoting.chunks import Chunk, Text, chunks_of
from fdidx.quoting.citing import Citation, citations
from fdidx.quoting.edges import Splitter
from fdidx.quoting.question import Question
from fdidx.quoting.quotes import Placed
from fdidx.quoting.ranking import scored_quotes
from fdidx.quoting.sources import Document, documents

FEWEST_WORDS = 20
MOST_WORDS = 20_000
NOTHING_BEARS = "Nothing that was retrieved bears on this question."
NOTHING_FITS = "Nothing could be quoted: the sentences on this question are not whole, or are too long."

_CHARACTERS_READ_FOR_A_WORD = 50
_FEWEST_READ = 4
_MOST_NAMED = 3


@dataclass(frozen=True)
class Sentence:
    """`text` is the text of the chunk `chunk_id` from `start` to `end`."""

    text: str
    chunk_id: str
    start: int
    end: int


@dataclass(frozen=True)
class Source:
    """A cited document. `text` is its part of the context: its heading, and its sentences in reading order."""

    number: int
    id: str
    title: str
    year: int | None
    tier: str | None
    tier_inferred: bool
    sentences: list[Sentence]
    text: str


@dataclass(frozen=True)
class Context:
    """The sentences that answer a question. `text` is ready for a prompt; with no `sources`, it says why."""

    question: str
    text: str
    found: bool
    """Whether anything that was retrieved bears on the question."""
    missing: list[str]
    """Names in the question that nothing retrieved mentions. `text` says so too."""
    sources: list[Source]

    def __str__(self) -> str:
        return self.text


def context(question: str, texts: Iterable[Text], words: int = 300) -> Context:
    """Quote the sentences that answer a question from texts that you have retrieved, the best first.

    Args:
        texts: Strings, hits, or dicts with `text` and perhaps `id`, `title`, `parent`, `year`, `tier` and `retracted`.
        words: The most that the result's `text` may have, with its titles and citation marks.
    """
    check_words(words)
    return quoted(checked_text(question), chunks_of(texts), words)


def check_words(words: int) -> None:
    if not (isinstance(words, Real) and FEWEST_WORDS <= words <= MOST_WORDS):
        raise FdidxError(f"`words` must be a number from {FEWEST_WORDS} to {MOST_WORDS:,}.")


def quoted(text: str, chunks: Sequence[Chunk], words: int) -> Context:
    """The context for a question, from chunks in the order of their ranks."""
    question = Question(text)
    relevant, missing = bearing(question, documents(question, chunks))
    warning = f"No retrieved text mentions {' or '.join(missing[:_MOST_NAMED])}." if missing else ""
    if not relevant:
        return Context(text, f"{NOTHING_BEARS} {warning}".strip(), False, missing, [])
    worth_reading = _worth_reading(relevant, words)
    scored = scored_quotes(question, worth_reading, Splitter(chunks, text))
    cited = citations([chunk for document in worth_reading for chunk in document.chunks])
    sentences = chosen(scored, cited, words - len(warning.split()))
    sources = [_source(number, cited[key], own) for number, (key, own) in enumerate(sentences.items(), 1)]
    parts = [warning, *(source.text for source in sources)] if sources else [NOTHING_FITS]
    return Context(text, "\n\n".join(filter(None, parts)), True, missing, sources)


def best_sentences(text: str, hits: Sequence[Hit]) -> list[str]:
    """For each hit, the sentence that best answers a question, with any that must go with it. It may have none."""
    question, chunks = Question(text), [Chunk.of_hit(hit) for hit in hits]
    splitter = Splitter(chunks, text)
    quotes = (scored_quotes(question, documents(question, [chunk]), splitter) for chunk in chunks)
    return [" ".join(word for each in own[0].quote.run for word in each.text.split()) if own else "" for own in quotes]


def _worth_reading(relevant: list[Document], words: int) -> list[Document]:
    """The first few, and more while they have under about eight times the words that can be quoted."""
    before = accumulate((sum(len(chunk.text) for chunk in each.chunks) for each in relevant), initial=0)
    count = sum(characters < _CHARACTERS_READ_FOR_A_WORD * words for characters in before)
    return relevant[: max(count, _FEWEST_READ)]


def _source(number: int, citation: Citation, chosen: list[Placed]) -> Source:
    turns = {chunk: turn for turn, chunk in enumerate(dict.fromkeys(each.chunk for each in chosen))}
    ordered = sorted(chosen, key=lambda each: (each.chunk.place, turns[each.chunk], each.number))
    text, last = citation.heading(number), None
    for each in ordered:
        # Sentences share a line only if they stood together, so that none seems to follow from another.
        text += (" " if last == (each.chunk, each.number - 1) else "\n") + " ".join(each.text.split())
        last = each.chunk, each.number
    sentences = [Sentence(each.text, each.chunk.id, *each.span) for each in ordered]
    return Source(number, *citation, sentences, text)
