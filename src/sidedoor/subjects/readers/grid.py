"""Rows of cells as records, wherever the table stood."""

from collections.abc import Iterable, Iterator, Sequence

from sidedoor.subjects.readers.content import Field, Record
from sidedoor.subjects.spotting.labels import is_known, plain_label


def row_records(
    source: str, header: Sequence[str], rows: Iterable[tuple[int, list[str]]], table: str, caption: str = ""
) -> Iterator[Record]:
    labels = [plain_label(cell) or f"column {number}" for number, cell in enumerate(header, 1)]
    for number, cells in rows:
        labels += [f"column {column + 1}" for column in range(len(labels), len(cells))]
        fields = [(label, cell) for label, cell in zip(labels, cells, strict=False) if cell]
        if fields and cells != header:
            yield Record(f"{source}, row {number}", fields, table=table, caption=caption)


def form_fields(rows: Sequence[Sequence[str]]) -> list[Field]:
    """The fields of a table with labels down its first column and values in the second. Of any other table, none."""
    if any(any(row[2:]) for row in rows):
        return []
    pairs = [(row[0], row[1]) for row in rows if len(row) > 1 and row[0] and row[1]]
    if pairs and pairs[0][1].lower() == "value":
        del pairs[0]
    elif not pairs or is_known(pairs[0][1]) or len({label for label, _ in pairs if is_known(label)}) < 2:
        return []
    return [(plain_label(label), value) for label, value in pairs]
