"""The search command."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fdidx.cli import options
from fdidx.cli.terminal import Strong, clean, number, print_json, print_table, say

if TYPE_CHECKING:
    from fdidx.index import Index
    from fdidx.query.hits import Hit, SearchResult


def _vector(_: click.Context, __: click.Parameter, value: str | None) -> Any:
    if value is None:
        return None
    try:
        return json.loads(value if value.lstrip().startswith("[") else Path(value).read_bytes())
    except ValueError:
        raise click.BadParameter("give a JSON list of numbers, or a file that holds one.") from None


@click.command()
@click.argument("text", default="")
@options.index
@click.option("--mode", type=options.MODE, help="[default: the index's; else fd, or bm25-fd with no embedder]")
@click.option("--size", default=10, show_default=True, help="How many hits.")
@click.option("--offset", "--from", default=0, help="How many hits to skip, for later pages.")
@options.window
@options.ranking
@click.option("--vector", callback=_vector, help="Your own query vector: a JSON list, or a file of one.")
@click.option("--explain", is_flag=True, help="Show each hit's claims and arithmetic.")
@click.option("--dsl", is_flag=True, help="Print the request in place of the hits.")
@click.option("--queries", type=options.INPUT, help="A file of queries, in place of TEXT.")
@click.option("--run", type=options.OUTPUT, help="The TREC run file to write for --queries.")
@options.as_json
def search(
    text: str,
    index: "Index",
    ranking: dict[str, Any],
    vector: Any,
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
        if not rest["mode"] and result.mode != "fd":
            say(f"This is {result.mode}. For fd, pass --mode fd, and --vector if {index.name} records no embedder.")
        if not result.hits:
            say("No document matches.")
        elif rest["explain"]:
            click.echo(clean("\n\n".join(_explained(hit, result) for hit in result)))
        else:
            _print_hits(result)


def label(hit: "Hit", width: int = 110) -> str:
    words = " ".join((hit.title or hit.text[: 2 * width]).split())
    if len(words) > width:
        words = words[: width - 1] + "…"
    return f"[retracted] {words}" if hit.status == "retracted" else words


def _source(hit: "Hit") -> str:
    return hit.source_label if hit.source else "unknown source"


def _print_hits(result: "SearchResult") -> None:
    blend = [f">{result.blend.first_pass.score_name}", ">FD*"] if result.blend else []
    rows = [
        [
            hit.rank,
            Strong(number(hit.score)),
            *([number(hit.base_score), number(hit.fd_rescaled)] if blend else []),
            number(hit.z, "+.1f"),
            f"{label(hit)}\n{hit.id}, {_source(hit)}",
        ]
        for hit in result
    ]
    print_table([">#", ">score", *blend, ">Z", "~document"], rows)


def _explained(hit: "Hit", result: "SearchResult") -> str:
    moved = (hit.base_rank or hit.rank) - hit.rank
    movement = f"{'up' if moved > 0 else 'down'} {abs(moved)} from {hit.base_rank}" if moved else "not moved"
    lines = [f"{hit.id}, {_source(hit)}, authority {hit.authority:g}; {movement}"]
    if hit.raw is None:
        lines.append(f"{hit.status}: " + ("no FD*" if hit.status == "retracted" else "ranks as Z = 0"))
    else:
        lines.append(
            f"{hit.claim_count} claims in {hit.token_count} tokens: FD_raw {hit.raw:.4f}, bin {hit.bin}, Z {hit.z:+.2f}"
        )
    if result.blend:
        lines += result.blend.explain(hit.base_score, hit.fd_rescaled or 0.0, hit.z, hit.authority)
    else:
        lines.append(f"score {hit.score:.4f}")
    if hit.claims is None and hit.raw:
        lines.append("Its claims are not stored; `fdidx enrich --store-claims` keeps them.")
    for claim in hit.claims or ():
        said = " ".join(claim.text.split())
        said = said if claim.kind == "statement" else f"  {claim.kind.replace('_', ' ')}: {said}"
        lines.append(textwrap.fill(said, 100, initial_indent=f"  {claim.prob_fact:.2f}  ", subsequent_indent=" " * 8))
    return f"{hit.rank}. {label(hit)}\n" + textwrap.indent("\n".join(lines), "   ")


COMMANDS = (search,)
