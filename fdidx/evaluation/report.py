"""An evaluation as one self-contained HTML page."""

import base64
import io
from importlib.resources import files

from jinja2 import Environment
from matplotlib.figure import Figure

from fdidx.evaluation import charts
from fdidx.evaluation.comparison import ModeResult
from fdidx.evaluation.evidence import EXAMPLES_AT, EvidenceCurves
from fdidx.evaluation.examples import Examples


def page(
    index: str,
    queries: int,
    judged: bool,
    modes: dict[str, ModeResult],
    examples: dict[str, Examples],
    evidence: EvidenceCurves | None,
) -> str:
    """The modes' measures and sources, the evidence that a context holds, and the biggest wins and losses."""
    measure = next(iter(next(iter(modes.values())).measures))
    pairs = []
    for mode, own in examples.items():
        baseline = str(modes[mode].baseline)
        after, before = modes[mode].per_query[measure], modes[baseline].per_query[measure]
        gains = [after[query] - before[query] for query in after]
        pairs.append(
            {
                "mode": mode,
                "baseline": baseline,
                "difference": modes[mode].differences[measure],
                "chart": _image(charts.gain_chart(f"Change in {measure}", gains)),
                "examples": own,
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
            evidence=evidence,
            examples_at=EXAMPLES_AT,
            evidence_chart=evidence and _image(charts.evidence_chart(evidence.words, evidence.held)),
            measure_chart=_image(charts.measure_chart(measure, {m: r.measures[measure] for m, r in modes.items()})),
            tier_chart=_image(charts.tier_chart({mode: result.saturation for mode, result in modes.items()})),
        )
    )


def _image(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg")
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
