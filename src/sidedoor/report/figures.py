"""What all figures share. They are drawn at the size at which a two-column paper prints them."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sidedoor.core.storage import atomic

# In inches.
COLUMN, PAGE = 3.25, 6.75
SMALL_TEXT = 7
MOVED_NOTE = "A marker that would hide another is moved aside, and tied to its true place."

_MARKERS = "osD^vP<X>ph"
_MARKER_POINTS = 5.0
_LEGEND_LINE = 0.15


def use_paper_style() -> None:
    sizes = dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize", "figure.titlesize"], 8)
    sizes |= dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize", "figure.labelsize"], SMALL_TEXT)
    rc = {**sizes, "text.parse_math": False, "legend.frameon": False, "grid.color": "0.9"}
    sns.set_theme(context="paper", style="whitegrid", palette="colorblind", font="DejaVu Sans", rc=rc)


def save_all(figures: dict[str, Figure], folder: Path) -> list[Path]:
    """Writes each as PNG and PDF, and returns the files. The same figure always gives the same bytes."""
    written = []
    for name, figure in figures.items():
        png, pdf = folder / f"{name}.png", folder / f"{name}.pdf"
        with atomic(png) as scratch:
            figure.savefig(scratch, dpi=220)
        # Publishers refuse Type 3 fonts, which are the default.
        with atomic(pdf) as scratch, mpl.rc_context({"pdf.fonttype": 42}):
            figure.savefig(scratch, metadata={"CreationDate": None})
        written += [png, pdf]
    return written


def series_style(number: int) -> dict[str, Any]:
    """A colour and a marker. Their lists differ in length, so that a pair does not soon repeat."""
    colours = sns.color_palette("colorblind")
    marker = _MARKERS[number % len(_MARKERS)]
    return {"color": colours[number % len(colours)], "marker": marker, "markersize": _MARKER_POINTS}


def key_entry(label: str, **style: Any) -> Line2D:
    return Line2D([], [], label=label, **{"linestyle": "", **style})


def add_legend(figure: Figure, entries: Sequence[Any], note: str = "") -> None:
    """Puts a legend and a note under the figure, which grows to hold them."""
    width, height = figure.get_size_inches()
    widest = 0.5 + 0.06 * max((len(entry.get_label()) for entry in entries), default=0)
    columns = int(np.clip(width // widest, 1, max(len(entries), 1)))
    lines = -(-len(entries) // columns) + len(note.splitlines())
    figure.set_size_inches(width, height + _LEGEND_LINE * lines)
    labels = [entry.get_label() for entry in entries]
    legend = figure.legend(entries, labels, loc="outside lower center", ncols=columns, title=note or None)
    legend.get_title().set(fontsize=SMALL_TEXT, color="0.35", multialignment="center")


def scatter_apart(axes: Axes, points: Sequence[tuple[float, float, dict[str, Any]]]) -> None:
    """Draws each point's marker where it hides no other. The figure's layout and limits must be final."""
    figure = axes.get_figure(root=True)
    assert figure
    figure.draw_without_rendering()
    gap = 1.35 * _MARKER_POINTS * figure.dpi / 72
    taken: list[Any] = []
    for x, y, style in points:
        if np.isnan([x, y]).any():
            continue
        true = axes.transData.transform((x, y))
        place = _free_place(axes, true, taken, gap)
        taken.append(place)
        shown = axes.transData.inverted().transform(place)
        if not np.allclose(place, true):
            axes.plot([x, shown[0]], [y, shown[1]], color="0.3", linewidth=0.5, scalex=False, scaley=False)
        axes.plot(*shown, linestyle="", zorder=3, scalex=False, scaley=False, **style)


def _free_place(axes: Axes, true: Any, taken: list[Any], gap: float) -> Any:
    inside = axes.bbox.padded(-gap / 3)
    for offset in _rings(gap):
        place = true + offset
        # Once the rings have passed the whole panel, any free place will do.
        may_stand = inside.contains(*place) or not offset.any() or np.hypot(*offset) > axes.bbox.width
        if may_stand and all(np.hypot(*(place - other)) >= 0.99 * gap for other in taken):
            break
    return place


def _rings(gap: float) -> Iterator[Any]:
    yield np.zeros(2)
    for ring in count(1):
        for angle in np.linspace(0, 2 * np.pi, 6 * ring, endpoint=False):
            yield 1.2 * ring * gap * np.array([np.cos(angle), np.sin(angle)])
