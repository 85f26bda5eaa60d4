"""The context command."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from fdidx.cli import options
from fdidx.cli.terminal import clean, print_json, say
from fdidx.errors import FdidxError
from fdidx.records import Document, Json, Problem

if TYPE_CHECKING:
    from fdidx.index import Index
    from fdidx.quoting.context import Context


@click.command()
@click.argument("question", default="")
@options.optional_index
@click.option("--words", default=300, show_default=True, help="The most words, with titles and citation marks.")
@click.option("--mode", type=options.MODE, help="[default: hybrid-fd, or bm25-fd with no embedder]")
@click.option("--size", default=30, show_default=True, help="How many chunks to draw on.")
@options.window
@options.ranking
@options.vector
@click.option("--request", callback=options.json_value, help="Your own search's body: JSON, or a file of it.")
@click.option("--texts", type=options.INPUT, help="A file of texts that you have retrieved, in place of --index.")
@options.reading
@options.parent_field
@click.option("--queries", type=options.INPUT, help="A file of questions, in place of QUESTION.")
@options.as_json
def context(
    question: str,
    index: "Index | None",
    ranking: dict[str, Any],
    texts: str | None,
    reading: dict[str, Any],
    parent_field: str | None,
    vector: Any,
    request: Any,
    queries: str | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Quote the sentences that answer a question, cited, for a prompt."""
    reading |= {"parent_field": parent_field}
    if texts:
        from fdidx.quoting.context import context

        _refuse_all_but("--texts", "question", "texts", "words", "as_json", *reading)
        _print(context(question, _records(texts, reading), rest["words"]), as_json)
    elif not index:
        raise click.UsageError("Give --index, or --texts.")
    elif any(reading.values()):
        raise click.UsageError("The options for reading a file go with --texts.")
    elif not queries:
        _print(index.context(question, vector=vector, request=request, **ranking, **rest), as_json)
    elif question or vector is not None or request is not None:
        raise click.UsageError("--queries takes the place of QUESTION, --vector and --request.")
    else:
        for name, found in index.context_many(queries, **ranking, **rest).items():
            if as_json:
                print_json({"id": name} | asdict(found), indent=False)
            else:
                click.echo(clean(f"# {name}: {' '.join(found.question.split())}\n\n{found.text}\n"))


def _print(found: "Context", as_json: bool) -> None:
    if as_json:
        print_json(found)
    else:
        click.echo(clean(found.text))


def _refuse_all_but(flag: str, *allowed: str) -> None:
    running = click.get_current_context()
    for option in running.command.params:
        if option.name not in allowed and running.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} does not apply with {flag}, since nothing is searched.")


def _records(file: str, reading: dict[str, Any]) -> Iterator[Json]:
    """A file's documents, read as `ingest` would."""
    from fdidx.indexer.readers.files import read
    from fdidx.indexer.readers.roles import ReadOptions

    for item in read(file, ReadOptions(**reading)):
        if isinstance(item, Document):
            known = {name: getattr(item, name) for name in ("id", "title", "text", "source", "retracted", "parent")}
            yield item.fields | {name: value for name, value in known.items() if value}
        elif isinstance(item, Problem) and item.failed:
            raise FdidxError(str(item))
        elif isinstance(item, Problem):
            say(f"Skipped {item}")


COMMANDS = (context,)
