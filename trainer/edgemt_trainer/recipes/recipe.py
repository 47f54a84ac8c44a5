"""Turns a recipe into steps with checked options, before any of them runs."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from edgemt.errors import InputError
from edgemt_trainer.recipes.document import Document, find_recipe, read_document
from edgemt_trainer.recipes.kinds import KINDS
from edgemt_trainer.recipes.repeats import Repeat, repeats
from edgemt_trainer.recipes.values import Values, fill, flat, typed
from edgemt_trainer.schema import build, check_keys, key_of

_NAME = re.compile(r"\w[\w.+-]*")
_KEYS = {
    name: [key_of(spec.name) for spec in fields(kind.options) if spec.name != "output"]
    for name, kind in KINDS.items()
}

# By name, in the order written: each step's table, and the values to fill it with.
Drafts = Mapping[str, tuple[Values, Repeat]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    name: str
    kind: str
    options: Any
    # The steps whose output it reads.
    needs: Sequence[str]


def load_recipe(
    name: str, given: Mapping[str, str], folder: Path, done: Collection[str] = ()
) -> list[Step]:
    """The steps that the goal needs, each after those that it reads.

    `given` overrides the recipe's values. Each step writes to `folder` under its own name.
    Repeats over the groups of a step are known only once that step is `done`.
    """
    path = find_recipe(name)
    with _placed(name):
        document = read_document(path, given)
        check_keys(document.common, ["", *KINDS])
        everything = sorted({key for keys in _KEYS.values() for key in keys})
        for kind, options in document.common.items():
            check_keys(options, _KEYS.get(kind, everything))
    drafts = _drafts(name, document, folder, done)
    steps: dict[str, Step] = {}

    def add(wanted: str, waiting: tuple[str, ...]) -> None:
        if wanted in waiting:
            raise InputError(f"{name}: steps need each other: {' > '.join([*waiting, wanted])}.")
        if wanted not in steps:
            with _placed(f"{name}, step {wanted}"):
                step = _step(wanted, drafts, document.common, folder)
            for need in step.needs:
                add(need, (*waiting, wanted))
            steps[wanted] = step

    with _placed(f"{name}, goal"):
        check_keys(document.goals, drafts)
    for goal in document.goals or drafts:
        add(goal, ())
    return list(steps.values())


@contextmanager
def _placed(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _drafts(recipe: str, document: Document, folder: Path, done: Collection[str]) -> Drafts:
    drafts: dict[str, tuple[Values, Repeat]] = {}
    for number, table in enumerate(document.steps, 1):
        with _placed(f"{recipe}, step {table.get('name', number)}"):
            if not isinstance(kind := table.get("do"), str) or kind not in KINDS:
                raise InputError(f"'do' must be one of {', '.join(KINDS)}, not {kind!r}.")
            table = _with_preset(table, document.presets)
            check_keys(table, ["name", "do", "each", *_KEYS[kind]])
            for own in repeats(typed(table, "each", dict), Repeat(document.values), folder, done):
                name = fill(table.get("name"), own.values, is_name=True)
                if not isinstance(name, str) or not _NAME.fullmatch(name) or name in drafts:
                    raise InputError(
                        f"It needs a name of its own, of letters, digits and -, not {name!r}."
                    )
                drafts[name] = table, own
    return drafts


def _with_preset(table: Values, presets: Mapping[str, Values]) -> Values:
    if "preset" not in table:
        return table
    check_keys([name := str(table["preset"])], presets)
    return {key: value for key, value in {**presets[name], **table}.items() if key != "preset"}


def _step(name: str, drafts: Drafts, common: Mapping[str, Values], folder: Path) -> Step:
    (table, own), names = drafts[name], list(drafts)
    kind, needs = table["do"], list(own.groupings)
    for need in needs:
        if need not in drafts or drafts[need][0]["do"] != "group":
            raise InputError(f"@{need} is no group step, so each cannot repeat over it.")

    def resolve(value: Any) -> Any:
        """`@step/file` becomes a path. With a `*`, it becomes one for each earlier step to fit."""
        if isinstance(value, list):
            return flat(resolve(item) for item in value if item != "")
        if not (isinstance(value, str) and value.startswith("@")):
            return value
        pattern, _, inside = value[1:].partition("/")
        known = names[: names.index(name)] if "*" in pattern else names
        if not (found := [other for other in known if fnmatchcase(other, pattern)]):
            raise InputError(f"@{pattern} is no step. Use: {', '.join(known) or 'none'}.")
        needs.extend(other for other in found if other not in needs)
        paths = [str(folder / other / inside) for other in found]
        return paths if "*" in pattern else paths[0]

    merged = {**common.get("", {}), **common.get(kind, {}), **table}
    filled = {key: resolve(fill(merged[key], own.values)) for key in merged if key in _KEYS[kind]}
    # TOML has no null, so an empty text or list leaves an option at its default.
    given = {key: value for key, value in filled.items() if value not in ("", [])}
    options: Any = build(KINDS[kind].options, given | {"output": str(folder / name)})
    return Step(name=name, kind=kind, options=options, needs=needs)
