"""Options that several commands share. Each group reaches its command as one ready value."""

import functools
import json
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from fdidx.cli.terminal import ProgressLine
from fdidx.query.modes import MODES

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

MODE = click.Choice(list(MODES))
INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True)
OUTPUT = click.Path(dir_okay=False, writable=True)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
rate = click.option("--rate", type=click.FloatRange(0, min_open=True), help="Most documents written a second.")
bins = click.option("--bins", type=click.IntRange(1, 50), help="Length bins.  [default: 3]")
dry_run = click.option("--dry-run", is_flag=True, help="Say what would be done and what it would cost.")
queries = click.option("--queries", required=True, type=INPUT, help="JSON Lines, a table, or one on each line.")
window = click.option("--window", default=20, show_default=True, help="How many top hits FD* reorders.")


def json_value(_: click.Context, __: click.Parameter, value: str | None) -> Any:
    """The value of an option that is JSON, or the name of a file of it."""
    if value is None:
        return None
    try:
        return json.loads(value if value.lstrip().startswith(("[", "{")) else Path(value).read_bytes())
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"give JSON, or a file that holds it ({error}).") from None


vector = click.option("--vector", callback=json_value, help="Your own query vector: a JSON list, or a file of one.")


def pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """The values of an option that is written NAME=VALUE."""
    if not all("=" in value for value in values):
        raise click.BadParameter(f"write it as {option.metavar}.")
    return {value.rpartition("=")[0]: value.rpartition("=")[2] for value in values}


def _weights(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name: float(weight) for name, weight in pairs(context, option, values).items()}
    except ValueError:
        raise click.BadParameter("the weight must be a number, as in NEWS=0.5.") from None


_AUTHORITY: dict[str, Any] = {"multiple": True, "callback": _weights, "metavar": "TIER=WEIGHT"}
saved_authority = click.option("--authority", **_AUTHORITY, help="Save a source's weight in the index.")
parent_field = click.option("--parent-field", help="The field that names the document a chunk belongs to.")
infer_source = click.option(
    "--infer-source/--no-infer-source", default=None, help="Rank unlabelled trials and reviews as such.  [default: on]"
)


def _group(name: str, build: Callable[..., object], *options: click.Option) -> Decorator:
    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            own = {str(option.name): given.pop(str(option.name)) for option in options}
            command(**given, **{name: build(**own)})

        run.__dict__["__click_params__"] = [*getattr(command, "__click_params__", []), *reversed(options)]
        return run

    return decorate


def _option(*names: str, help: str, **settings: Any) -> click.Option:
    return click.Option(names, help=help, **settings)


def _import_only_the_plain_client() -> None:
    """Where aiohttp is installed, opensearch-py also loads its async client, for a fifth of a short command's time."""
    if "aiohttp" not in sys.modules:
        sys.modules["aiohttp"] = None  # type: ignore[assignment]
        import_module("opensearchpy")
        del sys.modules["aiohttp"]


def _index(index: str, url: tuple[str, ...], **connection: Any) -> object:
    _import_only_the_plain_client()
    from fdidx.index import Index

    click.get_current_context().meta["index"] = index  # For the commands that messages suggest.
    return Index(index, url or None, progress=ProgressLine(), **connection)


def _index_if_named(index: str | None, **connection: Any) -> object:
    if index is None and any(connection.values()):
        raise click.UsageError("The connection's options go with --index.")
    return None if index is None else _index(index, **connection)


def _scorer(scorer: str | None, **llm: Any) -> object:
    from fdidx.density.scorers import LlmOptions, make_scorer

    if scorer is None:
        LlmOptions(**llm).refuse_if_set()
        return None
    return make_scorer(scorer, LlmOptions(**llm))


def _ranking(authority: dict[str, float], no_authority: bool, **rest: Any) -> object:
    if authority and no_authority:
        raise click.UsageError("Give --authority or --no-authority, not both.")
    return rest | {"authority": authority or not no_authority}


CONNECTION = (
    _option(
        "--url",
        multiple=True,
        help="The cluster's hosts. FDIDX_URL, and so on.  [default: the local server]",
    ),
    _option("--user", help="For basic auth."),
    _option("--password", help="FDIDX_PASSWORD keeps it out of the process list."),
    _option("--ca-certs", help="The authority that signed the cluster's certificate."),
    _option("--client-cert", help="A client certificate."),
    _option("--client-key", help="Its key."),
    _option("--aws-region", help="Sign requests with AWS SigV4."),
    _option("--insecure", is_flag=True, default=None, help="Do not verify TLS."),
)
_LLM = (
    _option("--llm-url", help="The model server, such as http://localhost:8000/v1."),
    _option("--concurrency", default=8, show_default=True, help="Model calls at once."),
    _option("--max-cost", type=float, help="Stop before this run could spend more, in US dollars."),
    _option("--price", type=(float, float), metavar="IN OUT", help="Dollars a million tokens."),
    _option("--batch", is_flag=True, help="Use Gemini's half-price Batch API."),
)
_SCORERS = "offline, gemini[:MODEL] or openai[:MODEL]."

index = _group("index", _index, _option("--index", "-i", required=True, help="An index or alias."), *CONNECTION)
optional_index = _group("index", _index_if_named, _option("--index", "-i", help="An index or alias."), *CONNECTION)
demo_index = _group("index", functools.partial(_index, "fdidx-demo"), *CONNECTION)
scorer = _group("scorer", _scorer, _option("--scorer", default="offline", show_default=True, help=_SCORERS), *_LLM)
compare = _group("compare", _scorer, _option("--compare", "scorer", help=f"Also score a sample by {_SCORERS}"), *_LLM)
reading = _group(
    "reading",
    dict,
    *(
        _option(f"--{role}-field", help=f"The column that holds the {role}.")
        for role in ("id", "title", "text", "source")
    ),
    _option("--source", help="One source tier for every record."),
    _option("--encoding", help="Such as cp1252.  [default: UTF-8, or what a byte-order mark says]"),
)
ranking = _group(
    "ranking",
    _ranking,
    _option("--weight", default=0.5, show_default=True, help="FD*'s share of the blend, below 1."),
    _option(
        "--rescale",
        type=click.Choice(["calibrated", "minmax"]),
        default="calibrated",
        help="How FD* meets cosine.",
    ),
    _option("--scale", type=float, help="What a unit of Z is worth.  [default: the index's]"),
    _option("--authority", **_AUTHORITY, help="A source's weight, in place of the index's."),
    _option("--no-authority", is_flag=True, help="Weigh every source alike."),
    _option("--filter", multiple=True, help="Such as source=COCHRANE_SR or year>=2015."),
)
