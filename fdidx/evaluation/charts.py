"""Charts for the report and the audit."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from fdidx.evaluation.statistics import Estimate

_BLUE, _RED = "#2563a8", "#c2482f"


def _figure(height: float) -> Figure:
    return Figure(figsize=(9, height), layout="constrained")


def measure_chart(name: str, estimates: dict[str, Estimate]) -> Figure:
    figure = _figure(0.8 + 0.4 * len(estimates))
    axes, values = figure.subplots(), estimates.values()
    errors = [[max(e.mean - e.low, 0) for e in values], [max(e.high - e.mean, 0) for e in values]]
    axes.barh(list(estimates), [e.mean for e in values], xerr=errors, color=_BLUE, height=0.6, capsize=4)
    axes.invert_yaxis()
    axes.set_xlabel(f"{name}, with 95% intervals")
    return figure


def tier_chart(shares: dict[str, dict[str, float]]) -> Figure:
    figure = _figure(1.2 + 0.4 * len(shares))
    axes, left = figure.subplots(), np.zeros(len(shares))
    for tier in list(dict.fromkeys(tier for share in shares.values() for tier in share))[:10]:
        widths = [100 * share.get(tier, 0) for share in shares.values()]
        axes.barh(list(shares), widths, left=left, height=0.6, label=tier[:30].replace("$", r"\$"))
        left = left + widths
    axes.invert_yaxis()
    axes.set(xlabel="Share of the top five, %", xlim=(0, 100))
    if left.any():
        figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    return figure


def gain_chart(label: str, gains: list[float]) -> Figure:
    figure = _figure(2.4)
    axes, ordered = figure.subplots(), np.sort(gains)[::-1]
    for part, colour in ((np.maximum(ordered, 0), _BLUE), (np.minimum(ordered, 0), _RED)):
        axes.stairs(part, fill=True, color=colour)
    axes.axhline(0, color="grey", linewidth=0.5)
    axes.set(xlabel="Queries, from biggest win to biggest loss", ylabel=label)
    return figure


def evidence_chart(words: Sequence[int], held: Mapping[str, Sequence[float]]) -> Figure:
    figure = _figure(3.4)
    axes = figure.subplots()
    for name, shares in held.items():
        axes.plot(words, 100 * np.array(shares), marker="o", label=name)
    axes.set_xscale("log")
    axes.set_xticks(words, [f"{each:,}" for each in words])
    axes.minorticks_off()
    axes.set(xlabel="Words in the prompt", ylabel="Evidence held, %", ylim=(0, 100))
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False, loc="lower right")
    return figure


def length_chart(points: NDArray[np.float64]) -> Figure:
    figure, shown = _figure(3.6), points[:: max(len(points) // 5000, 1)]
    for axes, column, name in zip(figure.subplots(1, 2), (1, 2), ("FD_raw", "Z"), strict=True):
        axes.scatter(shown[:, 0], shown[:, column], s=5, alpha=0.3, color=_BLUE, linewidths=0)
        if np.ptp(points[:, 0]):
            ends = np.array([points[:, 0].min(), points[:, 0].max()])
            axes.plot(ends, np.polyval(np.polyfit(points[:, 0], points[:, column], 1), ends), color=_RED)
        axes.set(xlabel="Tokens", ylabel=name, title=f"{name} against length")
    return figure
