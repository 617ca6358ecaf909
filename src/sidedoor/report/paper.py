"""A table in the shape that a paper shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

NOT_RUN = "not run"


@dataclass(frozen=True)
class PaperTable:
    """A table of text, with its title and its long note. The other fields say how LaTeX sets it in little room."""

    title: str
    table: pd.DataFrame
    note: str
    # It follows the title in the caption, and the two must fit two lines.
    caption: str = ""
    # The columns that name a row: those that become headings between the rows, and those that stay columns.
    sections: Sequence[str] = ()
    stubs: Sequence[str] = ()
    # Those that the caption makes needless.
    omitted: Sequence[str] = ()
    # Those that are keys of the config, and are written as `key=value`.
    settings: Sequence[str] = ()
    # By a column's title, its group and its title within the group.
    headers: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    # By a word that stands in brackets after a row's name, the letter that replaces it.
    flags: Mapping[str, str] = field(default_factory=dict)
    # Pieces of cells, each with a shorter one.
    abbreviations: Mapping[str, str] = field(default_factory=dict)
    # What stands under the table.
    legend: str = ""
