"""Puts a recipe's values in place of `{name}`."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from edgemt.errors import InputError
from edgemt_trainer.schema import check_keys

_PLACEHOLDER = re.compile(r"\{(\w+(?:\.\w+)??)(?:\.(first|rest))?\}")

Values = Mapping[str, Any]


def fill(value: Any, values: Values, is_name: bool = False, within: tuple[str, ...] = ()) -> Any:
    """A list inside a text gives a text for each item. In a name, a path gives its last part."""
    if isinstance(value, list):
        return flat(fill(item, values, is_name, within) for item in value)
    if isinstance(value, dict):
        return {key: fill(item, values, is_name, within) for key, item in value.items()}
    if not isinstance(value, str) or not (found := _PLACEHOLDER.search(value)):
        return value
    name, is_name = found[1], is_name or value.startswith("@")
    check_keys([name], values)
    if name in within:
        raise InputError(f"The value {name} is made of itself. Give it another.")
    meaning = fill(values[name], values, within=(*within, name))
    if found[2]:
        first, *others = flat([meaning]) or [""]
        meaning = first if found[2] == "first" else others
    if found[0] == value and not is_name:
        return meaning
    rest = fill(value[found.end() :], values, is_name, within)
    texts = [
        f"{value[: found.start()]}{Path(str(item)).name if is_name else item}{end}"
        for item in flat([meaning])
        for end in flat([rest])
    ]
    return texts if isinstance(meaning, list) or isinstance(rest, list) else texts[0]


def flat(parts: Iterable[Any]) -> list[Any]:
    """Opens the lists among `parts`."""
    return [item for part in parts for item in (part if isinstance(part, list) else [part])]


def changed(value: Any, text: str) -> Any:
    """What --set makes of a value: a text, a list, or some rows of a table."""
    if not isinstance(value, list | dict):
        return text
    items = [item for item in text.split(",") if item]
    if isinstance(value, list):
        return items
    check_keys(items, value)
    return {name: value[name] for name in items}


def typed(table: Values, key: str, kind: type) -> Any:
    value = table.get(key, kind())
    if not isinstance(value, kind):
        raise InputError(f"{key!r} must be a {'list' if kind is list else 'table'}, not {value!r}.")
    return value
