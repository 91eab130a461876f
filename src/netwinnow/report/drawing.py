"""Matplotlib figures as inline SVG, in one style."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from netwinnow.text import printable

P = ParamSpec("P")

ACCENT, SECOND, MUTED, INK = "#0b6e75", "#c2571a", "#8a949c", "#1d2730"

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text
    "text.parse_math": False,  # a name may hold dollar signs
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#c3cad0",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f2",
    "xtick.color": "#5b6670",
    "ytick.color": "#5b6670",
    "legend.frameon": False,
}


def chart(
    width: float = 4.8, height: float = 3.2
) -> Callable[[Callable[Concatenate[Axes, P], None]], Callable[P, Markup]]:
    """Turn a function that draws on axes into one that returns SVG markup."""

    def decorate(draw: Callable[Concatenate[Axes, P], None]) -> Callable[P, Markup]:
        @wraps(draw)
        def render(*args: P.args, **kwargs: P.kwargs) -> Markup:
            # The salt keeps element ids the same from run to run, and apart between charts on a page.
            with matplotlib.rc_context({**_STYLE, "svg.hashsalt": draw.__name__}), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser picks the font
                figure, svg = Figure((width, height), layout="constrained"), io.StringIO()
                draw(figure.add_subplot(), *args, **kwargs)
                nothing = dict.fromkeys(("Date", "Creator", "Format", "Type"))
                figure.savefig(svg, format="svg", transparent=True, metadata=nothing)
            return Markup(svg.getvalue()[svg.getvalue().index("<svg") :])

        return render

    return decorate


def caption(name: str, longest: int = 30) -> str:
    """A user's name, fit for an axis or a legend."""
    text = " ".join(printable(name).split())
    return text if len(text) <= longest else text[: longest - 1] + "…"


def as_percent() -> FuncFormatter:
    return FuncFormatter(lambda rate, _: f"{100 * rate:.6g}%")


def spread_near_one(axes: Axes, lowest: float, highest: float) -> None:
    """Near 100% the differences that matter are in the errors left, so space those evenly on the y axis."""
    if 0.5 < lowest <= highest < 1 and 1 - lowest > 8 * (1 - highest):
        axes.set_yscale(
            "function", functions=(lambda s: -np.log(np.maximum(1 - s, 1e-9)), lambda e: 1 - np.exp(-e))
        )
        axes.set_yticks([1 - m * 10.0**-e for e in range(1, 7) for m in (1, 3)])
        axes.set_ylim(1 - (1 - lowest) * 1.4, 1 - max((1 - highest) / 1.6, 1e-7))
