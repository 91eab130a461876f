import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from netwinnow.report import axes
from netwinnow.report.plots import INK, Plot, polygon


def labels(axis):
    return [label for _, label in axis.ticks()]


def test_ticks_are_round_numbers():
    assert labels(axes.rates("", [0, 1])) == ["0%", "20%", "40%", "60%", "80%", "100%"]
    assert labels(axes.rates("", [1, 1]))[-1] == "100%"
    assert labels(axes.linear("", [3, -np.inf], whole=True)) == ["3"]
    assert labels(axes.logarithmic("", 0.9, 2000)) == ["1", "10", "100", "1,000"]
    assert labels(axes.rare_rates("", 0.0004)) == ["0%", "0.1%", "1%", "10%", "100%"]


def test_scores_near_one_are_spaced_by_their_errors():
    ticks = {label: share for share, label in axes.scores("", [0.9, 0.999], []).ticks()}
    assert ticks["99.9%"] - ticks["99%"] == pytest.approx(ticks["99%"] - ticks["90%"])


@settings(derandomize=True)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=4))
@example([0.75, 1 - 1e-16])
def test_any_scores_lie_in_order_on_an_axis_with_ticks(scores):
    axis = axes.scores("", scores, [])
    shares = axis.share(np.sort(scores))
    assert ((shares > 0) & (shares < 1)).all() and (np.diff(shares) >= 0).all()
    assert len(set(labels(axis))) == len(labels(axis)) > 0


def test_a_line_stays_in_the_frame_and_rises_with_its_values():
    plot = Plot(axes.Axis("", 0, 10, []), axes.Axis("", 0, 1, []))
    plot.line([0, 10], [0, 7], INK)
    corners = [float(number) for number in re.findall(r"[\d.]+", plot.marks[0].path)]
    assert corners == [plot.left, plot.bottom, plot.right, plot.top]


def test_a_shape_is_centred_on_its_point():
    steps = np.array(re.findall(r"-?[\d.]+", polygon(4, 5)), float).reshape(-1, 2)
    assert steps.cumsum(axis=0).tolist() == [[0, -5], [5, 0], [0, 5], [-5, 0]]
