"""The status command."""

from itertools import islice
from typing import TYPE_CHECKING

import click

from fdidx.cli import options
from fdidx.cli.terminal import erase_progress, number, print_json, print_table
from fdidx.errors import FdidxError

if TYPE_CHECKING:
    from fdidx.index import Index
    from fdidx.indexer.enrich.status import Status


@click.command()
@options.index
@click.option("--check", is_flag=True, help="Exit with 1 if a document lacks current figures, or a script is lost.")
@click.option("--allow", type=click.IntRange(0), help="With --check, let so many documents be behind.")
@options.as_json
def status(index: "Index", check: bool, allow: int | None, as_json: bool) -> None:
    """Show coverage, bins, drift and the installed scripts."""
    if allow is not None and not check:
        raise click.UsageError("--allow goes with --check.")
    found = index.status()
    erase_progress()
    if as_json:
        print_json(found)
    else:
        _print_status(index.name, found)
    if check and (faults := found.faults(allow or 0)):
        raise FdidxError(f"{index.name} is not current: {'; '.join(faults)}. Run `enrich()`.")


def _print_status(index: str, found: "Status") -> None:
    profile, counts = found.profile, "scored unreadable retracted outdated stale failed missing".split()
    rows = {
        "Documents": f"{found.documents:,}: " + ", ".join(f"{getattr(found, name):,} {name}" for name in counts),
        "Coverage": f"{found.coverage:.1%}",
        "Scorer": profile.scorer_identity or profile.scorer,
        "Embedder": profile.embedder or "not recorded",
        "Vectors": f"{profile.vector.name} ({profile.vector.space})" if profile.vector else "none",
        "Scale": f"{profile.scale:g}" + (" (tuned)" if profile.tuned else ""),
        "Parent field": profile.parent_field or "none",
        "Saved mode": profile.mode or "none",
        "Inferred tiers": "on" if profile.infer_source else "off",
        "Tiers": ", ".join(f"{count:,} {name}" for name, count in islice(found.tiers.items(), 20)),
        "Source field": profile.source_field or "none",
        "Source map": ", ".join(f"{label}={name}" for label, name in profile.source_map.items()) or "none",
        "Authority": ", ".join(f"{source} {weight:g}" for source, weight in profile.authority.items()),
        "Z": f"mean {number(found.z_mean, '.2f')}, deviation {number(found.z_deviation, '.2f')}",
        "Drift": f"{found.drift}. Run `fdidx recalibrate`." if found.drift else "none",
        "Scripts": "\n".join(f"{name} ({state})" for name, state in found.scripts.items()),
    }
    print_table(["Index", f"~{index}"], rows.items())
    ends = [*profile.calibration.edges, "any"]
    print_table(
        ["Bin", ">Tokens up to", ">Fitted on", ">Mean FD_raw", ">Deviation"],
        [
            (b.name, end, b.count, number(b.mean, ".4f"), number(b.deviation, ".4f"))
            for b, end in zip(profile.calibration.bins, ends, strict=True)
        ],
        title="\nCalibration",
    )


COMMANDS = (status,)
