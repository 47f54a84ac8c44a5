"""Reads a recipe into steps with checked options, before any of them runs."""

import itertools
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from edgemt.errors import InputError
from edgemt.files import read_lines
from edgemt_trainer.recipes.kinds import KINDS
from edgemt_trainer.schema import build, check_keys, key_of

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_NAME = re.compile(r"\w[\w.+-]*")
_KEYS = {
    name: [key_of(spec.name) for spec in fields(kind.options) if spec.name != "output"]
    for name, kind in KINDS.items()
}

Values = Mapping[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    name: str
    kind: str
    options: Any
    # The earlier steps whose output it reads.
    needs: Sequence[str]


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def load_recipe(name: str, given: Mapping[str, str], folder: Path) -> list[Step]:
    """`given` overrides the recipe's values. Each step writes to `folder` under its own name."""
    path = Path(name) if Path(name).is_file() else shipped().get(name)
    if path is None:
        raise InputError(f"There is no recipe {name}. Give a file, or: {', '.join(shipped())}.")
    lines = read_lines(path)
    steps: list[Step] = []
    place = name
    try:
        recipe = tomllib.loads("\n".join(lines))
        check_keys(recipe, ("required", "values", "common", "step"))
        values = _values(recipe, given)
        common = _typed(recipe, "common", dict)
        check_keys(common, sorted({key for keys in _KEYS.values() for key in keys}))
        tables = _typed(recipe, "step", list)
        if not tables or not all(isinstance(table, dict) for table in tables):
            raise InputError("It has no steps. Start each with [[step]].")
        for number, table in enumerate(tables, 1):
            place = f"{name}, step {table.get('name', number)}"
            for own in _repeats(table, values):
                steps.append(_step(table, common, own, steps, folder))
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{place}: {error}") from None
    return steps


def _values(recipe: Values, given: Mapping[str, str]) -> Values:
    required = _typed(recipe, "required", dict)
    values = dict.fromkeys(required, "") | _typed(recipe, "values", dict)
    check_keys(given, values)
    for name, text in given.items():
        values[name] = text.split(",") if isinstance(values[name], list) else text
    for name, about in required.items():
        if values[name] == "":
            raise InputError(f"It needs {about}. Give that with --set {name}=VALUE.")
    return {name: _fill(value, values) for name, value in values.items()}


def _repeats(table: Values, values: Values) -> Iterator[Values]:
    axes = {name: _fill(items, values) for name, items in _typed(table, "each", dict).items()}
    for point in itertools.product(*(_typed(axes, name, list) for name in axes)):
        yield {**values, **dict(zip(axes, point, strict=True))}


def _step(table: Values, common: Values, values: Values, done: list[Step], folder: Path) -> Step:
    name, kind = _fill(table.get("name"), values, is_name=True), table.get("do")
    names = [step.name for step in done]
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"'do' must be one of {', '.join(KINDS)}, not {kind!r}.")
    if not isinstance(name, str) or not _NAME.fullmatch(name) or name in names:
        raise InputError(f"It needs a name of its own, of letters, digits and -, not {name!r}.")
    check_keys(table, ["name", "do", "each", *_KEYS[kind]])
    needs: list[str] = []

    def resolve(value: Any) -> Any:
        """`@step/file` becomes a path. With a `*`, it becomes one for each step that fits."""
        if isinstance(value, list):
            parts = map(resolve, value)
            return [item for part in parts for item in (part if isinstance(part, list) else [part])]
        if not (isinstance(value, str) and value.startswith("@")):
            return _fill(value, values)
        pattern, _, inside = _fill(value[1:], values, is_name=True).partition("/")
        if not (found := [name for name in names if fnmatchcase(name, pattern)]):
            raise InputError(f"@{pattern} is no earlier step. Use: {', '.join(names) or 'none'}.")
        needs.extend(name for name in found if name not in needs)
        paths = [str(folder / name / inside) for name in found]
        return paths if "*" in pattern else paths[0]

    merged = {
        key: resolve(value) for key, value in {**common, **table}.items() if key in _KEYS[kind]
    }
    # TOML has no null, so an empty text leaves an option at its default.
    given = {key: value for key, value in merged.items() if value != ""}
    options: Any = build(KINDS[kind].options, given | {"output": str(folder / name)})
    return Step(name=name, kind=kind, options=options, needs=needs)


def _fill(value: Any, values: Values, is_name: bool = False) -> Any:
    """Puts values in place of `{name}`. In a step's name, a path stands for its last part."""

    def look_up(found: re.Match[str]) -> Any:
        check_keys([found[1]], values)
        return Path(str(values[found[1]])).name if is_name else values[found[1]]

    if isinstance(value, list):
        return [_fill(item, values) for item in value]
    if isinstance(value, dict):
        return {key: _fill(item, values) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if whole := _PLACEHOLDER.fullmatch(value):
        return look_up(whole)
    return _PLACEHOLDER.sub(lambda found: str(look_up(found)), value)


def _typed(table: Values, key: str, kind: type) -> Any:
    value = table.get(key, kind())
    if not isinstance(value, kind):
        raise InputError(f"{key!r} must be a {'list' if kind is list else 'table'}, not {value!r}.")
    return value
