"""A chart of two axes as SVG paths, which the template `charts.html` puts on the page."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from netwinnow.report.axes import Axis

ACCENT, SECOND, MUTED, INK = "#0b6e75", "#c2571a", "#8a949c", "#1d2730"

Style = Literal["line", "dashed", "band", "interval", "dot", "ring", "swatch"]  # classes of style.css


def polygon(corners: int, *radii: float, turn: float = 0) -> str:
    """A path round the point at which it starts. With two radii it is a star."""
    points = np.resize(radii, corners) * -1j * np.exp(2j * np.pi * (np.arange(corners) / corners + turn))
    return "m" + " ".join(f"{step.real:.2f},{step.imag:.2f}" for step in np.diff(points, prepend=0)) + "z"


DOT, RING = polygon(16, 3.5), polygon(24, 8.5)


class Mark(NamedTuple):
    path: str
    colour: str
    style: Style
    name: str = ""


class Plot:
    """Marks are drawn in the order in which they were added. Lengths are in the units of the view box."""

    width, height, top, right, bottom = 440, 290, 12, 416, 244

    def __init__(self, x: Axis, y: Axis) -> None:
        self.x, self.y = x, y
        self.left = 30 + 8 * max((len(label) for _, label in y.ticks()), default=0)
        self.marks: list[Mark] = []
        self.legend: list[Mark] = []

    def line(self, xs: ArrayLike, ys: ArrayLike, colour: str, style: Style = "line") -> None:
        self.marks.append(Mark(self._path(xs, ys), colour, style))

    def band(self, xs: ArrayLike, lows: ArrayLike, highs: ArrayLike, colour: str) -> None:
        self.line(np.append(xs, np.flip(xs)), np.append(lows, np.flip(highs)), colour, "band")

    def point(self, x: float, y: float, colour: str, shape: str = DOT, name: str = "") -> None:
        self.marks.append(
            Mark(self._path([x], [y]) + shape, colour, "ring" if shape is RING else "dot", name)
        )

    def explain(self, name: str, colour: str, style: Style = "line", shape: str = "m-11,0h22") -> None:
        self.legend.append(Mark(f"M0,0{shape}", colour, style, name))

    def _path(self, xs: ArrayLike, ys: ArrayLike) -> str:
        across = self.left + (self.right - self.left) * self.x.share(xs)
        down = self.bottom - (self.bottom - self.top) * self.y.share(ys)
        return "M" + " ".join(map("{:.1f},{:.1f}".format, across.tolist(), down.tolist()))
