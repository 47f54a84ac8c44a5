"""Reads a recipe's file, and those that it includes, into one document."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgemt.errors import InputError
from edgemt.files import read_lines
from edgemt_trainer.recipes.values import Values, changed, fill, flat, typed
from edgemt_trainer.schema import check_keys

_LIBRARY = Path(__file__).with_name("library")


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    values: Values
    # By kind of step, or under "" for all.
    common: Mapping[str, Values]
    # By name: options for the steps that ask for them.
    presets: Mapping[str, Values]
    steps: Sequence[Values]
    # The steps to reach. Without any, all steps run.
    goals: Sequence[str]


def shipped() -> dict[str, Path]:
    """A file whose name starts with _ is only there to be included."""
    return {path.stem: path for path in sorted(_LIBRARY.glob("[!_]*.toml"))}


def find_recipe(name: str, beside: Path = Path()) -> Path:
    for path in (beside / name, _LIBRARY / f"{name}.toml"):
        if path.is_file():
            return path.resolve()
    raise InputError(f"There is no recipe {name}. Give a file, or: {', '.join(shipped())}.")


def read_document(path: Path, given: Mapping[str, str]) -> Document:
    """`given` overrides the recipe's values, which override those of the recipes it includes."""
    files = _with_included(path, set())
    required, values, presets = (_merged(files, key) for key in ("required", "values", "preset"))
    values = dict.fromkeys(required, "") | values
    check_keys(given, values)
    values |= {name: changed(values[name], text) for name, text in given.items()}
    for name, about in required.items():
        if values[name] in ("", []):
            raise InputError(f"It needs {about}. Give that with --set {name}=VALUE.")
    steps = [step for file in files for step in typed(file, "step", list)]
    if not steps or not all(isinstance(step, dict) for step in steps):
        raise InputError("It has no steps. Start each with [[step]].")
    goals = [file["goal"] for file in files if "goal" in file][-1:]
    return Document(
        values=fill(values, values),
        common=_common(files),
        presets={name: typed(presets, name, dict) for name in presets},
        steps=steps,
        goals=[str(goal) for goal in fill(flat(goals), values)],
    )


def _with_included(path: Path, seen: set[Path]) -> list[Values]:
    """Each file once, after all that it includes."""
    if path in seen:
        return []
    is_included = bool(seen)
    seen.add(path)
    try:
        file = tomllib.loads("\n".join(read_lines(path)))
        check_keys(file, ("include", "goal", "required", "values", "common", "preset", "step"))
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}" if is_included else str(error)) from None
    paths = [find_recipe(str(name), path.parent) for name in flat([file.get("include", [])])]
    return [*(part for other in paths for part in _with_included(other, seen)), file]


def _merged(files: Sequence[Values], key: str) -> dict[str, Any]:
    return {name: value for file in files for name, value in typed(file, key, dict).items()}


def _common(files: Sequence[Values]) -> dict[str, Values]:
    found: dict[str, Values] = {}
    for file in files:
        for key, value in typed(file, "common", dict).items():
            # A sweep's grid is the one option that is itself a table.
            is_kind = isinstance(value, dict) and key != "grid"
            kind, options = (key, value) if is_kind else ("", {key: value})
            found[kind] = {**found.get(kind, {}), **options}
    return found
