"""Options are frozen dataclasses. Flags and recipe keys are both derived from their fields."""

import argparse
import difflib
import math
from collections.abc import Collection, Mapping
from dataclasses import MISSING, Field, field, fields
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from edgemt.errors import InputError

T = TypeVar("T")
_KEYS = {"source": "from", "target": "to"}


def option(about: str, default: Any = MISSING, *, least: float = 0, below: float = math.inf) -> Any:
    """A field with its help text and, for a number, its range."""
    return field(default=default, metadata={"about": about, "least": least, "below": below})


def key_of(name: str) -> str:
    return _KEYS.get(name, name)


def flag_of(name: str) -> str:
    return "--" + key_of(name).replace("_", "-")


def check_keys(given: Collection[str], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            close = difflib.get_close_matches(key, known, n=1)
            remedy = f"Did you mean {close[0]!r}?" if close else f"Use: {', '.join(known)}."
            raise InputError(f"Unknown key {key!r}. {remedy}")


def build(kind: type[T], table: Mapping[str, Any]) -> T:
    """Checks every key, type and range. Numbers may be given as text."""
    known = _fields(kind)
    check_keys(table, known)
    for key, spec in known.items():
        if spec.default is MISSING and key not in table:
            raise InputError(f"{key!r} is missing. Give {spec.metadata['about']}.")
    return kind(**{known[key].name: convert(kind, key, value) for key, value in table.items()})


def convert(kind: type, key: str, value: Any) -> Any:
    spec = _fields(kind)[key]
    hint = _plain_type(spec)
    least, below = spec.metadata["least"], spec.metadata["below"]
    if hint in (int, float):
        try:
            if least <= (number := hint(str(value))) < below:
                return number
        except ValueError:
            pass
        wanted = f"a {'whole ' * (hint is int)}number of at least {least:g}"
        wanted += f" and below {below:g}" * (below < math.inf)
    elif hint is bool:
        if str(value).lower() in ("true", "false"):
            return str(value).lower() == "true"
        wanted = "true or false"
    elif get_origin(hint) is Literal:
        if value in get_args(hint):
            return value
        wanted = f"one of {', '.join(get_args(hint))}"
    elif get_origin(hint) is tuple:
        items = value if isinstance(value, list) else [value]
        if items and all(isinstance(item, str) for item in items):
            return tuple(items)
        wanted = "a text or a list of texts"
    elif get_origin(hint) is dict:
        if isinstance(value, dict):
            return value
        wanted = "a table"
    elif isinstance(value, str):
        return hint(value)
    else:
        wanted = "a text"
    raise InputError(f"{key} must be {wanted}, not {value!r}.")


def add_flags(parser: argparse.ArgumentParser, kind: type) -> None:
    """Only the flags that the user gives reach the namespace, under their recipe keys."""
    for key, spec in _fields(kind).items():
        hint, about = _plain_type(spec), spec.metadata["about"].replace("%", "%%")
        if key == "model":
            parser.add_argument(key, nargs="+" if get_origin(hint) is tuple else None, help=about)
            continue
        if spec.default is not MISSING and spec.default not in (None, ()) and hint is not bool:
            shown = " ".join(spec.default) if get_origin(hint) is tuple else spec.default
            about += f" (default: {shown})"
        shape: dict[str, Any] = {"metavar": {int: "N", float: "X", Path: "PATH"}.get(hint)}
        if hint is bool:
            shape = {"action": "store_true"}
        elif get_origin(hint) is Literal:
            shape = {"choices": get_args(hint)}
        elif get_origin(hint) in (tuple, dict):
            shape = {"nargs": "+", "action": "extend"}
        parser.add_argument(
            *["-o"] * (key == "output"),
            flag_of(key),
            dest=key,
            required=spec.default is MISSING,
            default=argparse.SUPPRESS,
            help=about,
            **shape,
        )


def _fields(kind: type) -> dict[str, Field[Any]]:
    return {key_of(spec.name): spec for spec in fields(kind)}


def _plain_type(spec: Field[Any]) -> Any:
    return get_args(spec.type)[0] if get_origin(spec.type) in (Union, UnionType) else spec.type
