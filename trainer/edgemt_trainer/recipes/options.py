"""What the steps take that are no commands. Nothing here needs torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgemt.errors import InputError
from edgemt_trainer.schema import option

METRICS = ("BLEU", "chrF")


@dataclass(frozen=True, kw_only=True)
class Sample:
    source: str = option("the source language")
    target: str = option("the target language")
    corpora: tuple[str, ...] = option("the corpora to join")
    size: int | None = option("the most pairs to take from each (default: all)", None, least=1)
    trust_languages: bool = option("do not check the corpora's languages", False)
    seed: int = option("for the choice of pairs", 42, below=2**32)
    output: Path = option("the folder to write")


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
    bundle: Path | None = option("the bundle to score, with its errors and its latency", None)
    model: tuple[str, ...] = option("or else a checkpoint, or one for each group of languages", ())
    source: str = option("the source language")
    target: tuple[str, ...] = option("the target languages")
    test: tuple[str, ...] = option("the corpora to score on")
    general: str | None = option("a general corpus, to measure forgetting on", None)
    test_pairs: int | None = option("the most of each corpus (default: all)", None, least=1)
    run: Path | None = option("the fine-tuning that made the bundle", None)
    label: str | None = option("the row's name in a table (default: the step's)", None)
    raw: bool = option("the bare model, as published results have it", False)
    beam: int = option("the width of the search", 1, least=1)
    precision: Literal["int8", "float32"] = option("of a checkpoint's weights, on a CPU", "float32")
    latency_sentences: int = option("how many to time, each alone on one thread", 30, least=1)
    output: Path = option("the folder to write")

    def __post_init__(self) -> None:
        if bool(self.bundle) == bool(self.model):
            raise InputError("Give either a bundle or a model to score.")


@dataclass(frozen=True, kw_only=True)
class Table:
    rows: tuple[str, ...] = option("the score steps to compare")
    by: Literal["test", "language", "family"] | None = option("adds a column for each", None)
    metric: Literal["BLEU", "chrF"] = option("of those columns", "BLEU")
    output: Path = option("the folder to write")
