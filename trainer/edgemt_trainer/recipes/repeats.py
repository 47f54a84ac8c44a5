"""`each`: one step of a recipe for every item of a list, row of a table, or group."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgemt.errors import InputError
from edgemt_trainer.grouping.options import GROUPS
from edgemt_trainer.recipes.values import Values, fill

# Until its step has run, one group of an undetermined language stands for those that it will find.
_UNKNOWN_GROUPS = {"GROUP": {"languages": ["und"]}}


@dataclass(frozen=True, slots=True)
class Repeat:
    values: Values
    # The group steps that it was made from.
    groupings: tuple[str, ...] = ()


def repeats(axes: Values, base: Repeat, folder: Path, done: Collection[str]) -> Iterator[Repeat]:
    """Every combination. An axis may use the items of those before it."""
    if not axes:
        yield base
        return
    name, *later = axes
    items, groupings = fill(axes[name], base.values), base.groupings
    if isinstance(items, str) and items.startswith("@"):
        groupings += (step := items[1:],)
        items = _rows(folder / step / GROUPS) if step in done else _UNKNOWN_GROUPS
    for own in _bindings(name, items):
        inner = Repeat({**base.values, **own}, groupings)
        yield from repeats({key: axes[key] for key in later}, inner, folder, done)


def _bindings(name: str, items: Any) -> list[Values]:
    if isinstance(items, list):
        return [{name: item} for item in items]
    if not isinstance(items, dict) or not all(isinstance(row, dict) for row in items.values()):
        raise InputError(f"{name!r} must be a list, a table of rows or a @step, not {items!r}.")
    return [
        {name: key} | {f"{name}.{column}": cell for column, cell in row.items()}
        for key, row in items.items()
    ]


def _rows(file: Path) -> Values:
    return {name: {"languages": codes} for name, codes in json.loads(file.read_bytes()).items()}
