"""The edgemt-train command."""

import argparse
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from edgemt import console
from edgemt.errors import InputError, needs_extra
from edgemt_trainer.recipes.document import shipped
from edgemt_trainer.recipes.kinds import KINDS
from edgemt_trainer.recipes.recipe import load_recipe
from edgemt_trainer.schema import add_flags, build

_COMMANDS = {
    "finetune": "adapt a model to a corpus",
    "distill": "make a small, fast student of a model from source text",
    "shrink": "cut a student out of a model, without training it",
    "sweep": "search a grid of settings on a sample of a corpus",
    "clean": "filter and normalize a corpus",
    "synthesize": "make a parallel corpus by translating text",
    "create": "make a model with random weights and a new vocabulary",
    "extend": "add languages to a model",
    "group": "sort languages into groups that share an adapter",
}


def main(argv: Sequence[str] | None = None) -> int:
    started = time.monotonic()
    parser = argparse.ArgumentParser(prog="edgemt-train", description="Corpora in, models out.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, about in _COMMANDS.items():
        add_flags(commands.add_parser(name, help=about, allow_abbrev=False), KINDS[name].options)
    add = commands.add_parser("run", help="run the steps of a recipe").add_argument
    add("recipe", help=f"a TOML file, or one of: {', '.join(shipped())}")
    add("-o", "--output", type=Path, metavar="PATH", help="default: runs/RECIPE")
    add("--set", nargs="+", action="extend", default=[], metavar="NAME=VALUE", help="its values")
    add("--jobs", type=console.positive, default=1, metavar="N", help="steps to run at once")
    add("--list", action="store_true", help="check the recipe and list its steps, but run none")
    return console.run(parser, partial(_command, started=started), argv)


def _command(arguments: argparse.Namespace, started: float) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    given = vars(arguments)
    if (name := given.pop("command")) == "run":
        _run_recipe(arguments)
        return
    if "grid" in given:
        axes = _assignments(given["grid"]).items()
        given["grid"] = {key: values.split(",") for key, values in axes}
    kind = KINDS[name]
    if name == "clean":  # Its -o is a prefix, where a step has a folder.
        kind = replace(kind, function="cleaning.clean:clean_to_prefix")
    if outcome := kind.run(build(kind.options, given), started):
        print(outcome)


def _run_recipe(arguments: argparse.Namespace) -> None:
    folder = arguments.output or Path("runs", Path(arguments.recipe).stem)
    plan = partial(load_recipe, arguments.recipe, _assignments(arguments.set), folder)
    if arguments.list:
        print(console.table([[step.name, step.kind, " ".join(step.needs)] for step in plan()]))
        return
    with needs_extra("train"):
        from edgemt_trainer.recipes.runner import run_steps
    for outcome in run_steps(plan, folder, arguments.jobs):
        print(outcome, end="\n\n", flush=True)


def _assignments(words: Iterable[str]) -> dict[str, str]:
    found = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise InputError(f"{word!r} has no value. Write it as NAME=VALUE.")
        found[name.replace("-", "_")] = value
    return found
