"""Saving figures."""

from pathlib import Path

from matplotlib.figure import Figure

from sidedoor.core.storage import atomic


def save_all(figures: dict[str, Figure], folder: Path) -> None:
    for name, figure in figures.items():
        with atomic(folder / f"{name}.png") as scratch:
            figure.savefig(scratch, dpi=130)
