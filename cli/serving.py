"""The demo, the local server and Dashboards."""

import textwrap
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fdidx.cli import options
from fdidx.cli.hits import label
from fdidx.cli.terminal import Strong, clean, print_table, say
from fdidx.errors import FdidxError
from fdidx.query.modes import Mode
from fdidx.records import EVIDENCE_TIERS

if TYPE_CHECKING:
    from fdidx.index import Index
    from fdidx.local.server import LocalServer
    from fdidx.query.hits import Hit

_QUESTION = "Does velotrin lower the risk of a heart attack?"
_WORDS = 120
_CONDITIONS: dict[Mode, str] = {"cosine": "A: cosine", "bm25": "B: BM25", "fd": "C: FD*"}


@click.command()
@click.argument("question", default=_QUESTION)
@options.demo_index
def demo(question: str, index: "Index") -> None:
    """Index a fictional sample, rank it three ways, and quote its findings."""
    with as_file(files("fdidx.cli") / "sample.jsonl") as sample:
        report = index.ingest(sample)
    say(f"{index.name}: {report}")
    if not report.ok:
        raise FdidxError("The sample could not be indexed.")
    columns = [_column(index.search(question, mode=mode, size=5).hits) for mode in _CONDITIONS]
    rows = zip([*"12345", ""], *columns, strict=True)
    print_table([">#", *(f"~{name}" for name in _CONDITIONS.values())], rows, title=f"\n{question}", lines=True)
    click.echo(
        "\nThe sample is fiction: its treatments and results are invented. Density counts checkable claims,\n"
        f'not true ones. See why a hit moved:\n\n  fdidx search "{_QUESTION}" --index {index.name} --explain\n\n'
        f"And this is what `fdidx context` gives a prompt, in at most {_WORDS} words:\n"
    )
    for line in clean(index.context(question, _WORDS).text).splitlines():
        click.echo(textwrap.fill(line, 110))


def _column(hits: list["Hit"]) -> list[str]:
    """Five cells of hits, with the evidence picked out, and one that counts it."""
    cells = []
    for hit in hits:
        cell = f"{label(hit, 70)}\n{hit.source_label}, Z {hit.z:+.1f}"
        cells.append(Strong(cell) if hit.source in EVIDENCE_TIERS else cell)
    evidence = sum(hit.source in EVIDENCE_TIERS for hit in hits)
    return [*cells, *[""] * (5 - len(hits)), f"{evidence} of {len(hits)} are reviews or trials"]


@click.group()
@click.option("--version", help="The OpenSearch version. FDIDX_OPENSEARCH_VERSION.  [default: 3.5.0]")
@click.pass_context
def local(context: click.Context, version: str | None) -> None:
    """Manage the local OpenSearch, which lives in FDIDX_HOME."""
    from fdidx.local.server import LocalServer

    context.obj = LocalServer(version)


@local.command()
@click.pass_obj
def start(server: "LocalServer") -> None:
    """Install it if need be, start it, and print its URL, which holds its password."""
    click.echo(server.start())


@local.command()
@click.pass_obj
def stop(server: "LocalServer") -> None:
    """Stop it. Its data stays."""
    click.echo("Stopped." if server.stop() else "Not running.")


@local.command()
@click.pass_obj
def status(server: "LocalServer") -> None:
    """Say whether it runs, and where."""
    from fdidx.cluster.client import Cluster

    if not (url := server.url()):
        state = (
            "Starting, or running without its password: run `fdidx local start`" if server.process() else "Not running"
        )
        click.echo(f"{state}. Its data is kept in {server.folder}.")
        raise click.exceptions.Exit(3)
    cluster = Cluster.at(url)
    vectors = "with k-NN" if cluster.has_knn() else "without k-NN, so with exact cosine"
    click.echo(f"OpenSearch {server.version} is running {vectors}. Its data is in {server.folder}.\n{cluster.hosts}")


@click.command()
@options.index
@click.option("--out", type=options.OUTPUT, help="The .ndjson file to write.  [default: stdout]")
@click.option("--dashboards-url", help="Import the objects into this Dashboards.")
@click.option("--tenant", help="The tenant to import into: global, private or your own.")
def dashboards(index: "Index", out: str | None, dashboards_url: str | None, tenant: str | None) -> None:
    """Write or import the saved objects for OpenSearch Dashboards."""
    from fdidx.dashboards import ndjson

    objects = index.dashboards(dashboards_url, tenant=tenant)
    if out:
        Path(out).write_text(ndjson(objects), encoding="utf-8")
    if out or dashboards_url:
        say(f'{len(objects)} objects. The dashboard is "{objects[-1]["attributes"]["title"]}".')
    else:
        click.echo(ndjson(objects), nl=False)


COMMANDS = (demo, local, dashboards)
