"""The search command."""

from typing import TYPE_CHECKING, Any

import click

from fdidx.cli import options
from fdidx.cli.hits import explained, print_hits
from fdidx.cli.terminal import clean, print_json, say

if TYPE_CHECKING:
    from fdidx.index import Index


@click.command()
@click.argument("text", default="")
@options.index
@click.option("--mode", type=options.MODE, help="[default: the index's; else fd, or bm25-fd with no embedder]")
@click.option("--size", default=10, show_default=True, help="How many hits.")
@click.option("--offset", "--from", default=0, help="How many hits to skip, for later pages.")
@options.window
@options.ranking
@options.vector
@click.option("--chunks", is_flag=True, help="Give a hit for each chunk, and not one for each document.")
@click.option("--explain", is_flag=True, help="Show each hit's arithmetic and strongest claims.")
@click.option("--all-claims", is_flag=True, help="With --explain, show every claim.")
@click.option("--dsl", is_flag=True, help="Print the request in place of the hits.")
@click.option("--queries", type=options.INPUT, help="A file of queries, in place of TEXT.")
@click.option("--run", type=options.OUTPUT, help="The TREC run file to write for --queries.")
@options.as_json
def search(
    text: str,
    index: "Index",
    ranking: dict[str, Any],
    vector: Any,
    all_claims: bool,
    dsl: bool,
    queries: str | None,
    run: str | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Search an index."""
    rest |= ranking
    if bool(queries) != bool(run) or (queries and (text or vector or dsl or as_json)):
        raise click.UsageError("--queries and --run go together, in place of TEXT, --vector, --dsl and --json.")
    if all_claims and (not rest["explain"] or dsl or as_json or queries):
        raise click.UsageError("--all-claims goes with --explain's text. JSON has every claim anyway.")
    if queries and run:
        from fdidx.evaluation.queries import write_run

        results = index.search_many(queries, documents=False, **rest)
        write_run(run, results.items())
        say(f"{len(results):,} queries written to {run}")
    elif dsl:
        print_json(index.request(text, vector=vector, **rest))
    elif as_json:
        print_json(index.search(text, vector=vector, **rest))
    else:
        result = index.search(text, vector=vector, **rest)
        if not rest["mode"] and result.mode == "bm25-fd":
            say(f"This is bm25-fd. For fd, pass --mode fd, and --vector if {index.name} records no embedder.")
        if not result.hits:
            say("No document matches.")
        elif rest["explain"]:
            click.echo(clean("\n\n".join(explained(hit, result, all_claims) for hit in result)))
        else:
            print_hits(result, text)


COMMANDS = (search,)
