from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from sidedoor.report.figures import save_all, scatter_apart, series_style
from sidedoor.report.sweeps import axes_of, sweep_figures


def panel(**keys):
    """The one panel of the figure against the first key."""
    points = pd.DataFrame(keys).assign(panel="Score", series="NPO", flags="", interval_over="cases", sd=np.nan)
    points = points.assign(value=50.0, ci_low=40.0, ci_high=60.0)
    (figure,) = sweep_figures(points, list(keys)[:1], list(keys), "comparison").values()
    return figure.axes[0]


def test_a_pdf_embeds_truetype_and_has_no_date(tmp_path):
    figure = Figure()
    figure.suptitle("Text")
    save_all({"one": figure}, tmp_path)
    pdf = (tmp_path / "one.pdf").read_bytes()
    assert [word in pdf for word in (b"/FontFile2", b"/Type3", b"CreationDate")] == [True, False, False]


def test_markers_at_one_place_do_not_cover_each_other():
    axes = Figure(figsize=(3, 2), dpi=72).subplots()
    axes.set(xlim=(-5, 105), ylim=(-5, 105))
    scatter_apart(axes, [(0, 100, series_style(number)) for number in range(9)])
    markers = [line for line in axes.lines if len(line.get_xdata()) == 1]
    places = [axes.transData.transform(line.get_xydata()[0]) for line in markers]
    assert len(places) == 9
    assert min(np.hypot(*(one - other)) for one, other in combinations(places, 2)) > markers[0].get_markersize()


@pytest.mark.parametrize(
    ("values", "scale"), [(["1", "2", "8"], "linear"), (["1e-5", "1e-3"], "log"), (["0", "0.01", "1"], "symlog")]
)
def test_an_axis_is_logarithmic_where_its_values_span_decades(values, scale):
    axes = panel(key=values)
    low, high = axes.get_xlim()
    assert axes.get_xscale() == scale
    assert low < float(values[0]) < float(values[-1]) < high


def test_values_that_are_not_all_numbers_are_categories():
    assert [label.get_text() for label in panel(key=["8", "null"]).get_xticklabels()] == ["8", "null"]


@pytest.mark.parametrize(("other", "lines"), [(["a", "a", "b", "b"], 2), (["a", "b", "c", "d"], 0)])
def test_a_line_joins_only_points_that_differ_in_nothing_else(other, lines):
    drawn = [line for line in panel(key=["1", "2", "1", "2"], other=other).lines if line.get_linestyle() != "None"]
    assert sum(len(set(line.get_xdata())) > 1 for line in drawn) == lines


def test_the_seed_is_an_axis_only_if_it_alone_was_swept():
    rows = pd.DataFrame(columns=["seed", "model_config", "model"])
    assert (axes_of(["seed", "model"], rows), axes_of(["seed"], rows)) == (["model_config"], ["seed"])
