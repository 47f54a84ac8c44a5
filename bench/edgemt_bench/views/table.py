"""A table of texts, whichever way it is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Cells = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    # The first row names the columns.
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()


def by_name(title: str, rows: Mapping[str, Cells], notes: Sequence[str] = ()) -> Table:
    """A row without cells is left out."""
    fullest_first = sorted(rows.values(), key=len, reverse=True)
    columns = list(dict.fromkeys(column for cells in fullest_first for column in cells))
    body = [[name, *(rows[name].get(key, "") for key in columns)] for name in rows if rows[name]]
    return Table(title, [["", *columns], *body], notes)
