"""The charts of a comparison's report. A method keeps its colour throughout, and a classifier its marker."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from netwinnow.report.compare_summary import TITLES, ranked
from netwinnow.report.drawing import ACCENT, INK, MUTED, SECOND, as_percent, caption, chart, spread_near_one
from netwinnow.scoring.significance import critical_difference
from netwinnow.workflows.compare import Comparison
from netwinnow.workflows.compare_cells import Cell
from netwinnow.workflows.compare_work import BASELINE

MOST_CELLS, MOST_FEATURES = 24, 40
_COLOURS = (
    ACCENT,
    SECOND,
    "#5b4bb7",
    "#c99700",
    "#2f8fdd",
    "#b0306b",
    "#4c9a2a",
    "#6b4226",
    "#e58fb5",
    "#12305c",
)
_MARKERS = "os^DvPX<>*hp"


def _colours(result: Comparison) -> dict[str, str]:
    methods = list(selection_shares(result))
    return dict(zip(methods, cycle(_COLOURS))) | ({BASELINE: MUTED} if BASELINE in result.selections else {})


def _short(spec: str, longest: int) -> str:
    """Cut in the middle, since two specs often differ only in their last parameter."""
    text = caption(spec, 1 << 16)
    tail = longest // 3
    return text if len(text) <= longest else f"{text[: longest - tail - 1]}…{text[-tail:]}"


def _set_height(axes: Axes, inches: float) -> None:
    assert isinstance(axes.figure, Figure)
    axes.figure.set_figheight(inches)


def _legend_below(axes: Axes, entries: Sequence[tuple[str, dict[str, Any]]]) -> None:
    labels = [_short(name, 28) for name, _ in entries]
    columns = 3 if max(map(len, labels)) <= 17 else 2
    _set_height(axes, 3.2 + 0.2 * -(-len(entries) // columns))
    handles = [Line2D([], [], **style) for _, style in entries]
    axes.figure.legend(
        handles, labels, loc="outside lower center", ncols=columns, fontsize=9.5, handlelength=1
    )


def _scatter(axes: Axes, result: Comparison, metric: str, place: Callable[[Cell], float]) -> None:
    """Each cell's score with its interval, and a ring round the one to use."""
    colours = _colours(result)
    markers = dict(zip(dict.fromkeys(cell.classifier for cell in result.results), cycle(_MARKERS)))
    scores = []
    for cell in ranked(result):
        assert cell.cv
        x, score, colour = place(cell), getattr(cell.cv, metric), colours[cell.method]
        axes.plot([x, x], cell.cv.intervals[metric], color=colour, alpha=0.35)
        axes.plot(x, score, marker=markers[cell.classifier], color=colour, markersize=6, mec="white", mew=0.5)
        if cell.name == result.verdict.use:
            axes.plot(x, score, "o", markersize=14, mfc="none", mec=INK, mew=1.2)
        scores.append(score)
    spread_near_one(axes, min(scores), max(scores))
    axes.yaxis.set_major_formatter(as_percent())
    axes.set_ylabel(TITLES[metric])
    entries: list[tuple[str, dict[str, Any]]] = [
        (name, {"color": own, "lw": 5}) for name, own in colours.items()
    ]
    entries += [
        (name, {"marker": own, "color": INK, "lw": 0, "mfc": "none"}) for name, own in markers.items()
    ]
    _legend_below(axes, entries)


@chart()
def size_chart(axes: Axes, result: Comparison) -> None:
    _scatter(axes, result, result.verdict.metric, lambda cell: cell.n_features or 0)
    axes.set(xlabel="Features", xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


@chart()
def time_chart(axes: Axes, result: Comparison) -> None:
    def total(cell: Cell) -> float:
        assert cell.cv
        return (cell.select_seconds or 0) + cell.cv.fit_seconds + cell.cv.predict_seconds

    _scatter(axes, result, "accuracy", total)
    times = [total(cell) for cell in ranked(result)]
    axes.set_xlabel("Seconds to select, fit and predict one fold")
    _log_x(axes, min(times) / 1.7, max(times) * 1.7)


def _log_x(axes: Axes, low: float, high: float) -> None:
    axes.set(xscale="log", xlim=(low, high))
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.7g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


@chart()
def rank_chart(axes: Axes, result: Comparison) -> None:
    """Demšar's critical-difference diagram, with all names on one side so that it fits a phone."""
    found = result.significance[result.verdict.metric]
    names = sorted(found.mean_ranks, key=found.mean_ranks.__getitem__)[:MOST_CELLS]
    ranks = np.array([found.mean_ranks[name] for name in names])
    reach = critical_difference(found.blocks, len(found.mean_ranks), result.verdict.alpha)
    ends = np.searchsorted(ranks, ranks + reach, side="right") - 1
    groups = [(i, end) for i, end in enumerate(ends) if end > i and (i == 0 or end > ends[i - 1])]
    top, right = -1.7 - 0.4 * len(groups), max(ranks[-1], 1 + reach) + 0.3
    for row, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        used = name == result.verdict.use
        axes.plot([0, rank, rank], [row, row, top], color=ACCENT if used else MUTED, lw=1.8 if used else 0.8)
    for level, (first, last) in enumerate(groups):
        height = top + 1.1 + 0.4 * level
        axes.plot([ranks[first] - 0.04, ranks[last] + 0.04], [height, height], color=INK, lw=3)
    axes.plot([1, 1 + reach], [top + 0.5] * 2, "|-", color=SECOND, lw=2, markersize=8, mew=2)
    labels = {c.name: f"{_short(c.method, 20)} + {_short(c.classifier, 16)}" for c in result.results}
    axes.set_yticks(range(len(names)), [labels[name] for name in names], fontsize=9.5)
    axes.set(xlim=(0.7, right), ylim=(len(names) - 0.5, top))
    axes.set_title(f"Mean rank; critical difference {reach:.2f}", fontsize=10, loc="right")
    axes.xaxis.tick_top()
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    axes.tick_params(axis="y", length=0, labelcolor=INK)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.grid(False)
    _set_height(axes, 0.7 + 0.22 * (len(names) - top))


def selection_shares(result: Comparison) -> dict[str, dict[str, float]]:
    """By method and feature, the share of folds that selected it."""
    return {
        method: {
            name: n / len(own.folds) for name, n in Counter(f for s in own.folds for f in s.features).items()
        }
        for method, own in result.selections.items()
        if method != BASELINE and own.folds
    }


@chart()
def heat_map(axes: Axes, shares: dict[str, dict[str, float]]) -> None:
    selected = dict.fromkeys(name for own in shares.values() for name in own)
    names = sorted(selected, key=lambda name: -sum(own.get(name, 0) for own in shares.values()))[
        :MOST_FEATURES
    ]
    grid = [[own.get(name, 0) for own in shares.values()] for name in names]
    shades = LinearSegmentedColormap.from_list("share", ["#f4f7f8", ACCENT])
    axes.pcolormesh(grid, cmap=shades, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    methods = [_short(method, 24) for method in shares]
    axes.set_xticks(np.arange(len(methods)) + 0.5, methods, rotation=90, fontsize=9.5)
    axes.set_yticks(np.arange(len(names)) + 0.5, [_short(name, 30) for name in names], fontsize=9.5)
    axes.set(xlim=(0, max(len(methods), 5)), ylim=(len(names), 0))
    axes.xaxis.tick_top()
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    _set_height(axes, 0.4 + 0.075 * max(map(len, methods)) + 0.2 * len(names))


def searches_by_objective(result: Comparison) -> dict[str, list[str]]:
    """The methods that have a history. Only those with one objective can share an axis."""
    groups: dict[str, list[str]] = {}
    for method, own in result.selections.items():
        if any(selection.history for selection in own.folds):
            groups.setdefault(method.partition("[")[0].rpartition(":")[2].strip(), []).append(method)
    return groups


@chart()
def convergence_chart(axes: Axes, result: Comparison, objective: str, methods: Sequence[str]) -> None:
    """The median over the folds, in a band from the worst fold to the best."""
    colours, longest = _colours(result), 2
    for method in methods:
        histories = [np.array(own.history).T for own in result.selections[method].folds if own.history]
        steps = np.unique(np.concatenate([counts for counts, _ in histories]))
        curves = [
            best[np.maximum(np.searchsorted(counts, steps, "right") - 1, 0)] for counts, best in histories
        ]
        low, middle, high = np.percentile(curves, (0, 50, 100), axis=0)
        axes.fill_between(steps, low, high, step="post", color=colours[method], alpha=0.12, lw=0)
        axes.step(steps, middle, where="post", color=colours[method])
        longest = max(longest, steps[-1])
    axes.set(xlabel="Subsets scored", ylabel=f"Best {caption(objective)} score so far")
    _log_x(axes, 1, longest * 1.1)
    _legend_below(axes, [(method, {"color": colours[method], "lw": 5}) for method in methods])
