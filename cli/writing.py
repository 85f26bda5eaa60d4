"""Commands that read documents or write to an index."""

import signal
import threading
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fdidx.cli import options
from fdidx.cli.terminal import ProgressLine, clean, erase_progress, print_json, say
from fdidx.cli.wording import in_flags

if TYPE_CHECKING:
    from fdidx.index import Index
    from fdidx.indexer.report import Report

_files = click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True))
_versions = click.option(
    "--versions",
    type=click.Choice(["internal", "external"]),
    help="external if any write of yours sets a version_type. The index remembers it. FDIDX_VERSIONS, for a new one.",
)


def _finish(report: "Report", as_json: bool, err: bool = False) -> None:
    erase_progress()
    if report.drift:
        say(f"Warning: the calibration no longer fits: {report.drift}. Run `fdidx recalibrate`.")
    if as_json:
        problems = [replace(problem, message=in_flags(problem.message)) for problem in report.problems]
        print_json(replace(report, problems=problems))
    else:
        for verb, names in (("replace", report.replaced_ids), ("delete", report.deleted_ids)):
            for name in names if report.dry_run else ():
                click.echo(f"Would {verb} {clean(name)}")
        spent = f"\n{'Estimate' if report.dry_run else 'Spent'}: {report.usage}" if report.usage else ""
        click.echo(f"{report}{spent}", err=err)
    if not report.ok:
        raise click.exceptions.Exit(1)


@click.command()
@_files
@options.index
@click.option("--model", help="A sentence-transformers model or folder.  [default: MiniLM, int8]")
@click.option("--shards", type=click.IntRange(1, 1024), help="For a new index.  [default: 1]")
@options.bins
@click.option("--chunk-words", type=click.IntRange(20), help="Cut every longer document.  [default: cut past 2500]")
@click.option("--replace", is_flag=True, help="Let a record overwrite a different one with its id.")
@click.option("--mirror", is_flag=True, help="Delete what came from these files or folders and is gone from them.")
@options.parent_field
@options.infer_source
@options.saved_authority
@options.rate
@options.reading
@options.scorer
@options.dry_run
@options.as_json
def ingest(files: tuple[str, ...], index: "Index", reading: dict[str, Any], as_json: bool, **rest: Any) -> None:
    """Score, embed and index files or folders; - is stdin."""
    _finish(index.ingest(files, **reading, **rest), as_json)


@click.command()
@_files
@click.option("--with-text", is_flag=True, help="Also print each document's text and other fields.")
@click.option("--infer-source/--no-infer-source", default=True, help="Recognise unlabelled trials and reviews.")
@options.reading
@options.scorer
@options.dry_run
def score(files: tuple[str, ...], with_text: bool, reading: dict[str, Any], dry_run: bool, **rest: Any) -> None:
    """Print each document's claims and density as JSON Lines. Needs no cluster."""
    from fdidx.indexer.ingest.score import score
    from fdidx.indexer.report import Report

    report = Report(dry_run=dry_run)
    for scored in score(files, report=report, **reading, **rest):
        shown = {key: value for key, value in vars(scored).items() if with_text or key not in ("text", "fields")}
        print_json(shown, indent=False)
    _finish(report, as_json=False, err=not dry_run)


def _slice(_: click.Context, __: click.Parameter, value: str) -> tuple[int, int]:
    part, _slash, parts = value.partition("/")
    if not (part.isdecimal() and parts.isdecimal()):
        raise click.BadParameter("write it like 2/4.")
    return int(part), int(parts)


@click.command()
@options.index
@_versions
@click.option("--text-field", help="The field to score.  [default: found in the mapping]")
@click.option("--vector-field", help="The knn_vector field.  [default: found in the mapping]")
@click.option("--source-field", help="The field that says what kind of source a document is.")
@click.option(
    "--source-map",
    multiple=True,
    callback=options.pairs,
    metavar="VALUE=TIER",
    help="Your value's tier; adds to earlier ones.",
)
@click.option("--retracted-field", help="A field that is true for retracted papers.")
@options.parent_field
@options.infer_source
@options.saved_authority
@click.option("--model", help="The model that made the vectors, so that `search` can take words.")
@click.option("--store-claims", is_flag=True, help="Keep the claims in each document.")
@click.option("--switch-scorer", is_flag=True, help="Score everything anew with --scorer.")
@click.option("--slice", default="1/1", callback=_slice, metavar="I/N", help="Do one of N parts, from 1.")
@click.option("--follow", is_flag=True, help="Keep running, and score documents as they are written.")
@click.option("--rescan", is_flag=True, help="Read every document, not only those written since the last run.")
@options.bins
@options.rate
@options.scorer
@options.dry_run
@options.as_json
def enrich(index: "Index", as_json: bool, **rest: Any) -> None:
    """Add FD* to an existing index, in place."""
    if rest["follow"] and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    _finish(index.enrich(**rest), as_json)


@click.command()
@options.index
@options.bins
@options.rate
@options.as_json
def recalibrate(index: "Index", as_json: bool, **rest: Any) -> None:
    """Refit the length bins from stored fields, with no scorer call."""
    _finish(index.recalibrate(**rest), as_json)


@click.command()
@options.index
@click.option("--yes", is_flag=True, help="Do not ask first.")
@_versions
@options.rate
@options.as_json
def uninstall(index: "Index", yes: bool, as_json: bool, **rest: Any) -> None:
    """Remove fdidx's fields, scripts and settings from an index."""
    if not yes:
        click.confirm(f"Remove FD* from every document of {index.name}?", abort=True, err=True)
    _finish(index.uninstall(**rest), as_json)


@click.command()
@click.argument("query", required=False)
@click.option("--out", default="pubmed.jsonl", show_default=True, type=options.OUTPUT, help="The file to write.")
@click.option("--per-tier", type=int, help="Abstracts of each tier.  [default: 200, or 5 for each of --queries]")
@click.option("--pmids", multiple=True, help="A file of PMIDs, or PMIDs with commas between.")
@click.option("--queries", type=options.INPUT, help="Claims to find abstracts for.")
@click.option("--eutils-url", "url", help="In place of NCBI's address. FDIDX_EUTILS_URL.")
@options.as_json
def pubmed(out: str, pmids: tuple[str, ...], queries: str | None, as_json: bool, **rest: Any) -> None:
    """Build a corpus of Cochrane reviews, trials and other abstracts from PubMed."""
    from fdidx.evaluation.queries import read_queries
    from fdidx.indexer.ingest.pubmed import pubmed, read_pmids

    listed = [
        pmid
        for each in pmids
        for pmid in (each.split(",") if each.replace(",", "").isdecimal() else read_pmids(Path(each)))
    ]
    claims = [query.text for query in read_queries(queries)] if queries else []
    corpus = pubmed(out, pmids=listed, claims=claims, progress=ProgressLine(), **rest)
    if corpus.missing:
        say(f"No abstract for {len(corpus.missing):,}: {', '.join(corpus.missing)}")
    if as_json:
        print_json(asdict(corpus))
    else:
        click.echo(f"{out}: " + ", ".join(f"{count:,} {tier}" for tier, count in corpus.tiers.items()))


COMMANDS = (ingest, score, enrich, recalibrate, uninstall, pubmed)
