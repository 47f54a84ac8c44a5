"""What a step can do. A new kind is a row here, its options, and one function."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from edgemt.errors import needs_extra
from edgemt_trainer.options import Data, Finetune, Sweep
from edgemt_trainer.schema import option


@dataclass(frozen=True, kw_only=True)
class Export:
    model: str = option("a hub id, catalogue name or checkpoint folder")
    source: str | None = option("keep, or name, this source language", None)
    target: str | None = option("keep, or name, this target language", None)
    precision: Literal["int8", "float32"] = option("of the weights", "int8")
    engine: Literal["onnx", "ct2"] = option("the engine to write", "onnx")
    output: Path = option("the bundle's folder")


@dataclass(frozen=True, kw_only=True)
class Score:
    bundle: Path = option("the bundle to score")
    source: str = option("the source language")
    target: str = option("the target language")
    test: str = option("the corpus to score on")
    general: str | None = option("a general corpus, to measure forgetting on", None)
    run: Path | None = option("the fine-tuning that made the bundle, for its cost", None)
    label: str | None = option("the row's name in a table (default: the step's)", None)
    raw: bool = option("the bare model, as published results have it", False)
    beam: int = option("the width of the search", 1, least=1)
    latency_sentences: int = option("how many to time, each alone on one thread", 30, least=1)
    output: Path = option("the folder to write")


@dataclass(frozen=True, kw_only=True)
class Table:
    rows: tuple[str, ...] = option("the score steps to compare")
    output: Path = option("the folder to write")


@dataclass(frozen=True, slots=True)
class Kind:
    options: type
    # Takes the options and returns the outcome in words. By name, since it may import torch.
    function: str
    # Then it also takes the time that its minutes run from, and gets a process of its own.
    trains: bool = False

    def run(self, options: Any, started: float | None = None) -> str:
        with needs_extra("train"):
            function = pkgutil.resolve_name(f"edgemt_trainer.{self.function}")
        return str(function(options, started) if self.trains else function(options))


KINDS: Mapping[str, Kind] = {
    "split": Kind(Data, "recipes.steps:split"),
    "sweep": Kind(Sweep, "sweep:sweep", trains=True),
    "finetune": Kind(Finetune, "finetune:finetune", trains=True),
    "export": Kind(Export, "recipes.steps:export"),
    "score": Kind(Score, "recipes.comparison:score_bundle"),
    "table": Kind(Table, "recipes.comparison:tabulate"),
}
