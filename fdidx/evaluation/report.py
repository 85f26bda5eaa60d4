"""An evaluation as one self-contained HTML page."""

import base64
import io
from importlib.resources import files

from jinja2 import Environment
from matplotlib.figure import Figure

from fdidx.evaluation import charts
from fdidx.evaluation.comparison import ModeResult
from fdidx.query.modes import PLAIN

_SHOWN = 8


def page(index: str, queries: dict[str, str], judged: bool, modes: dict[str, ModeResult]) -> str:
    """The modes' measures, their sources, and the queries that each won and lost by most."""
    measure = next(iter(next(iter(modes.values())).measures))
    compared = [mode for mode in modes if modes[mode].baseline]
    pairs = []
    for mode in [mode for mode in compared if mode in PLAIN] or compared:
        baseline = str(modes[mode].baseline)
        after, before = modes[mode].per_query[measure], modes[baseline].per_query[measure]
        ordered = sorted(after, key=lambda query: before[query] - after[query])
        rows = [(queries[query], before[query], after[query]) for query in ordered]
        pairs.append(
            {
                "mode": mode,
                "baseline": baseline,
                "difference": modes[mode].differences[measure],
                "chart": _image(charts.gain_chart(f"Change in {measure}", [new - old for _, old, new in rows])),
                "tables": {
                    "Biggest wins": [row for row in rows[:_SHOWN] if row[2] > row[1]],
                    "Biggest losses": [row for row in rows[: -_SHOWN - 1 : -1] if row[2] < row[1]],
                },
            }
        )
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return (
        Environment(autoescape=True)
        .from_string(source)
        .render(
            index=index,
            queries=queries,
            judged=judged,
            modes=modes,
            measure=measure,
            pairs=pairs,
            measure_chart=_image(charts.measure_chart(measure, {m: r.measures[measure] for m, r in modes.items()})),
            tier_chart=_image(charts.tier_chart({mode: result.saturation for mode, result in modes.items()})),
        )
    )


def _image(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg")
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
