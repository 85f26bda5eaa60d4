"""Commands that ask whether FD* helps."""

from typing import TYPE_CHECKING, Any

import click

from fdidx.cli import options
from fdidx.cli.terminal import number, print_json, print_table, say

if TYPE_CHECKING:
    from fdidx.density.claims import Scorer
    from fdidx.evaluation.audit import Correlation
    from fdidx.evaluation.statistics import Difference
    from fdidx.index import Index

_QRELS = "Judgments, as BEIR or TREC writes them."
_FOLDER = click.Path(file_okay=False, writable=True)


def _gain(gain: "Difference") -> str:
    return f"{gain.mean:+.3f} ({gain.low:+.3f} to {gain.high:+.3f}), p = {gain.p_value:.2g}"


def _correlation(found: "Correlation | None") -> str:
    return f"{found.value:+.3f} (p = {found.p_value:.2g})" if found else "undefined"


def _listed(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [each.strip() for value in values for each in value.split(",")]


@click.command("eval")
@options.index
@options.queries
@click.option("--qrels", type=options.INPUT, help=_QRELS)
@click.option("--mode", "--modes", "modes", multiple=True, callback=_listed, help="[default: cosine,bm25,fd]")
@click.option("--measure", "measures", multiple=True, default=["nDCG@10", "R@10", "RR@10"], show_default=True)
@options.window
@options.ranking
@click.option("--runs", type=_FOLDER, help="A folder for each mode's TREC run.")
@click.option("--report", type=options.OUTPUT, help="An HTML page to write.")
@click.option("--per-query", is_flag=True, help="Also print every query's value.")
@options.as_json
def evaluate(
    index: "Index",
    ranking: dict[str, Any],
    runs: str | None,
    report: str | None,
    per_query: bool,
    as_json: bool,
    **rest: Any,
) -> None:
    """Compare modes on your queries, with or without judgments."""
    evaluation = index.eval(**ranking, **rest)
    if runs:
        evaluation.write_runs(runs)
    if report:
        evaluation.write_report(report)
    if as_json:
        print_json(evaluation)
        return
    modes = evaluation.modes
    names = list(next(iter(modes.values())).measures)
    print_table(
        ["mode", *(f">{name}" for name in names)],
        [
            [mode, *(f"{e.mean:.3f} ±{(e.high - e.low) / 2:.3f}" for e in r.measures.values())]
            for mode, r in modes.items()
        ],
        title=f"{len(evaluation.queries):,} queries, with 95% intervals",
    )
    if compared := [(f"{m} - {r.baseline}", r.differences[names[0]]) for m, r in modes.items() if r.baseline]:
        rows = [(pair, _gain(gain), gain.wins, gain.losses) for pair, gain in compared]
        print_table(
            ["modes", "difference", ">wins", ">losses"],
            rows,
            title=f"\n{names[0]}, by Wilcoxon's paired test",
        )
    tiers = list(dict.fromkeys(tier for result in modes.values() for tier in result.saturation))[:12]
    print_table(
        ["~source", *(f">{mode}" for mode in modes)],
        [
            *([tier, *(f"{r.saturation.get(tier, 0):.0%}" for r in modes.values())] for tier in tiers),
            ["Expert Blindness", *(number(r.expert_blindness, ".0%") for r in modes.values())],
        ],
        title="\nShare of the top five",
    )
    if curves := evaluation.evidence:
        print_table(
            ["words", *(f">{words:,}" for words in curves.words)],
            [[name, *(f"{share:.0%}" for share in shares)] for name, shares in curves.held.items()],
            title=f"\nEvidence held, on {curves.queries:,} queries",
        )
    if per_query:
        values = [[q, *(number(r.per_query[names[0]][q]) for r in modes.values())] for q in evaluation.queries]
        print_table(["~query", *(f">{mode}" for mode in modes)], values, title=f"\n{names[0]}")


@click.command()
@options.index
@options.queries
@click.option("--qrels", required=True, type=options.INPUT, help=_QRELS)
@options.window
@click.option("--apply", is_flag=True, help="Save the result in the index. No document is rewritten.")
@click.option("--save-mode", is_flag=True, help="With --apply, also make the best mode the index's default.")
@options.as_json
def tune(index: "Index", as_json: bool, **rest: Any) -> None:
    """Fit the scale and the authority weights to your judgments, and compare the modes."""
    found = index.tune(**rest)
    if as_json:
        print_json(found)
        return
    rows = [
        ("cosine", number(found.cosine), _gain(found.over_cosine)),
        ("fd as it was", number(found.current), _gain(found.over_current)),
        ("fd tuned", number(found.tuned), ""),
    ]
    print_table(["ranking", ">nDCG@10", "what tuned gains"], rows, title=f"{found.queries} queries, cross-validated")
    print_table(["~setting", ">value"], [("scale", found.scale), *found.authority.items()], title="\nBest settings")
    print_table(["mode", ">nDCG@10"], [(mode, number(value)) for mode, value in found.modes.items()], title="\nModes")
    verdict = "FD* helps on these queries." if found.helps else "FD* does not help on these queries beyond chance."
    click.echo(f"\n{verdict} " + ("The settings are saved." if found.applied else "Save the settings with --apply."))
    default = "It is now the default." if found.mode_saved else "Make it the default with --apply --save-mode."
    click.echo(f"The best mode is {found.best_mode}. {default}")


@click.command()
@options.index
@click.option("--plot", type=options.OUTPUT, help="A .png, .svg or .pdf of density against length.")
@options.compare
@click.option("--sample", type=click.IntRange(3, 10_000), default=100, show_default=True, help="For --compare.")
@options.as_json
def audit(index: "Index", plot: str | None, compare: "Scorer | None", sample: int, as_json: bool) -> None:
    """Check that density varies, and that it is not just length."""
    found = index.audit(compare=compare, sample=sample)
    if plot:
        found.write_plot(plot)
    if as_json:
        print_json(found)
        return
    for name, groups in (("source", found.by_source), ("bin", found.by_bin)):
        rows = [
            (key, f"{g.documents:,}", f"{g.tokens:.0f}", f"{g.raw:.4f}", f"{g.z:+.2f}") for key, g in groups.items()
        ]
        print_table([f"~{name}", ">documents", ">tokens", ">FD_raw", ">Z"], rows)
        click.echo()
    verdict = {True: "enough", False: "too little; 0.10 is needed", None: "no claims are stored"}
    click.echo(f"Deviation of prob_fact: {number(found.prob_fact_deviation)} ({verdict[found.prob_fact_varies]})")
    click.echo(
        f"Pearson r with length: FD_raw {_correlation(found.length_with_raw)}, Z {_correlation(found.length_with_z)}"
    )
    if (left := found.length_with_z) and abs(left.value) > 0.05 and left.p_value < 0.05:
        click.echo("Z still follows length. More bins can help: `fdidx recalibrate --bins 10`.")
    if other := found.agreement:
        click.echo(
            f"Rank agreement with {other.scorer} on {other.documents} documents ({other.unscored} unscored): "
            f"Spearman {_correlation(other.spearman)}, Kendall {_correlation(other.kendall)}"
            + (f"\nSpent: {other.usage}" if other.usage else "")
        )


@click.command()
@options.index
@options.queries
@click.option("--min-cosine", default=0.75, show_default=True, help="For a document to cover a query.")
@click.option("--min-keywords", default=2, show_default=True, help="Words that the two must share.")
@click.option("--out", type=_FOLDER, help="A folder for covered.jsonl and matches.jsonl.")
@options.as_json
def align(index: "Index", out: str | None, as_json: bool, **rest: Any) -> None:
    """Find which queries the corpus covers."""
    found = index.align(**rest)
    if out:
        found.write(out)
    if as_json:
        print_json(found)
    else:
        row = (
            f"{found.queries:,}",
            f"{len(found.covered):,}",
            f"{found.coverage:.1%}",
            f"{len(found.matches):,}",
        )
        print_table([">queries", ">covered", ">coverage", ">matches"], [row])
    if found.low:
        say("Warning: coverage is under 40%. Add documents on these topics: `fdidx pubmed --queries FILE`.")


COMMANDS = (evaluate, tune, audit, align)
