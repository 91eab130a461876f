"""The charts of a run's report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from netwinnow.report.drawing import ACCENT, MUTED, SECOND, as_percent, chart, spread_near_one
from netwinnow.workflows.assessment import Assessment
from netwinnow.workflows.run import RunResult


@chart()
def size_chart(axes: Axes, result: RunResult) -> None:
    n_all = result.n_all_features
    traced = [point for point in result.trace if len(point.features) < n_all] or list(result.trace)
    sizes = [len(point.features) for point in traced]
    scores, errors = np.array([(point.score, point.standard_error) for point in traced]).T
    axes.fill_between(sizes, scores - errors, np.minimum(scores + errors, 1), color=ACCENT, alpha=0.15, lw=0)
    axes.plot(sizes, scores, "o-", color=ACCENT, markersize=4, label="best subset, ± standard error")
    if len(traced) < len(result.trace):
        axes.axhline(result.trace[-1].score, color=MUTED, linestyle="--", label=f"all {n_all} features")
    if len(result.features) in sizes:
        chosen = scores[sizes.index(len(result.features))]
        axes.plot(
            len(result.features), chosen, "o", markersize=11, mfc="none", mec=SECOND, mew=2, label="chosen"
        )
    spread_near_one(axes, scores.min(), max(point.score for point in result.trace))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(as_percent())
    axes.set(xlabel="Features", ylabel=f"Inner {result.settings.metric.replace('-', ' ')}")
    axes.legend(loc="lower right")


def _lines(pairs: Sequence[tuple[str, Assessment]]) -> list[tuple[Assessment, dict[str, Any]]]:
    styles: tuple[dict[str, Any], ...] = ({"color": ACCENT, "zorder": 3}, {"color": MUTED, "linestyle": "--"})
    return [(judged, {"label": name, **style}) for (name, judged), style in zip(pairs, styles, strict=True)]


@chart()
def roc_chart(axes: Axes, pairs: Sequence[tuple[str, Assessment]]) -> None:
    smallest = 0.01
    for judged, style in _lines(pairs):
        if curves := judged.curves:
            smallest = min(smallest, *(rate for rate in curves.false_alarm_rate if rate > 0))
            style["label"] = f"{style['label']}, area {curves.roc_auc:.4f}"
            axes.plot(curves.false_alarm_rate, curves.recall, **style)
            if judged.false_alarm_rate is not None and judged.recall is not None:
                axes.plot(judged.false_alarm_rate, judged.recall, "o", color=style["color"], clip_on=False)
    linear_below = 10.0 ** np.ceil(np.log10(max(smallest, 1e-5)))
    axes.set_xscale("symlog", linthresh=linear_below, linscale=0.5)
    axes.set(xlim=(0, 1), xlabel="False alarms", ylabel="Attacks caught")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(as_percent())
    axes.yaxis.set_major_formatter(as_percent())
    axes.legend(loc="lower right")


@chart()
def precision_chart(axes: Axes, pairs: Sequence[tuple[str, Assessment]]) -> None:
    for judged, style in _lines(pairs):
        if curves := judged.curves:
            axes.plot(curves.recall, curves.precision, **style)
    axes.set(xlabel="Attacks caught (recall)", ylabel="Alerts that are right (precision)")
    axes.xaxis.set_major_formatter(as_percent())
    axes.yaxis.set_major_formatter(as_percent())
    axes.legend(loc="lower left")
