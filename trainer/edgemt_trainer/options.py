"""What the commands and recipe steps take. Nothing here needs torch, so --help is quick."""

import itertools
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from edgemt.errors import InputError
from edgemt.prompting.options import TEMPLATE, TEMPLATES, Prompting
from edgemt_trainer.schema import check_keys, convert, option

Method = Literal["full", "lora", "freeze", "bottleneck", "soft-prompt"]
LOSSES = ("r-drop", "logits", "align")


@dataclass(frozen=True, kw_only=True)
class Data:
    source: str = option("the source language, such as en")
    target: str = option("the target language, such as de")
    train: tuple[str, ...] = option(
        "the corpora to learn from: a PREFIX of two files, one file with both sides, or ZIP:DOMAIN"
    )
    dev: str | None = option("the corpus that picks the checkpoint (default: split off)", None)
    test: str | None = option("a corpus to score before and after", None)
    trust_languages: bool = option("do not check the corpora's languages", False)
    seed: int = option("for the split, the order of batches and all else", 42, below=2**32)
    output: Path = option("the folder to write")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What a sweep can vary."""

    learning_rate: float | None = option("default: by family and method", None, least=1e-9)
    epochs: float | None = option("default: 3, or as many as --minutes allow", None, least=0.001)
    warmup_steps: int | None = option("default: 5% of the run, at most 500", None, least=1)
    batch_tokens: int | None = option(
        "source and target tokens a batch (default: 768, or 8192 on a GPU)", None, least=1
    )
    batch_size: int | None = option("pairs a batch, in place of a token count", None, least=1)
    accumulate: int = option("batches a step, in each process", 1, least=1)
    label_smoothing: float = option("probability spread over all tokens", 0.0, below=1)
    dropout: float | None = option(
        "in the model's own layers (default: 0; 0.1 with r-drop or from scratch)", None, below=1
    )
    weight_decay: float = option("AdamW's", 0.0)
    mix_share: float = option("the share of the pairs that comes from --mix", 0.25, below=1)
    rank: int = option("lora: the rank", 8, least=1)
    alpha: int = option("lora: updates are scaled by alpha / rank", 64, least=1)
    lora_dropout: float = option("lora: dropout on the adapter's input", 0.0, below=1)
    frozen_layers: int | None = option("freeze: in each stack (default: two thirds)", None)
    bottleneck_width: int = option("bottleneck: units in each", 64, least=1)
    r_drop_weight: float = option("of the loss r-drop", 5.0)
    logits_weight: float = option("of the loss logits", 1.0)
    align_weight: float = option("of the loss align", 4.0)
    temperature: float = option("1 draws directions by their size, more evens them", 5.0, least=1)


@dataclass(frozen=True, kw_only=True)
class Training(Settings, Data):
    model: str = option("a hub id, catalogue name or checkpoint folder")
    method: Method = option("which parameters learn", "lora")
    minutes: float | None = option("the wall time of the whole command", None, least=0.001)
    lora_modules: tuple[str, ...] = option(
        "lora: any of query key value output feed-forward", ("query", "value")
    )
    freeze_embeddings: bool = option("full, freeze: fix embeddings and output layer too", False)
    mix: tuple[str, ...] = option("general corpora to blend in, against forgetting", ())
    synthetic: tuple[str, ...] = option("machine-made corpora to learn from as well", ())
    alternate: bool = option("each epoch reads the synthetic pairs first, then the rest", False)
    curriculum: bool = option("the first epoch goes from short pairs to long ones", False)
    pairs: tuple[str, ...] = option("further directions to learn, such as en:fr", ())
    both_directions: bool = option("learn the reverse of every direction too", False)
    group: bool = option("lora, bottleneck: bundles use it unasked for its languages", False)
    no_embedding_adapter: bool = option("bottleneck: none on the embedding layer", False)
    monolingual: tuple[str, ...] = option("soft-prompt: target-language text to read first", ())
    template: str | None = option(
        f"soft-prompt: one of {' '.join(TEMPLATES)} (default: {TEMPLATE})", None
    )
    losses: tuple[str, ...] = option(f"terms beside cross-entropy: {' '.join(LOSSES)}", ())
    teacher: str | None = option("the model that the losses logits and align follow", None)
    prompt: str | None = option("T5: the text before each sentence", None)
    max_tokens: int = option("longer pairs are counted and left out", 256, least=4)
    sample: int | None = option("train on at most this many pairs", None, least=1)
    checks: int = option("how often the dev loss is taken and the run is saved", 6, least=1)
    patience: int | None = option("stop after this many checks without a gain", None, least=1)
    keep: Literal["best", "last", "average"] = option("the checkpoint to write", "best")
    average: int = option("keep average: how many of the last checks", 3, least=2)
    precision: Literal["auto", "float32", "bfloat16", "float16"] = option(
        "auto: mixed only where the hardware has it", "auto"
    )
    gradient_checkpointing: bool = option("less memory for more time", False)

    def __post_init__(self) -> None:
        if self.batch_size and self.batch_tokens:
            raise InputError("Both batch_size and batch_tokens are given. Choose one.")
        check_keys(self.losses, LOSSES)
        Prompting(template=self.template)
        if self.method == "soft-prompt" and (self.pairs or self.both_directions):
            raise InputError("A soft prompt learns one direction. Train another for each of them.")
        if "r-drop" in self.losses and self.dropout == 0:
            raise InputError("r-drop compares two passes with dropout. Give a dropout above 0.")
        if self._needs_teacher and not self.teacher:
            raise InputError("The losses logits and align need a teacher. Give one.")
        for name, (is_met, need) in self._needs().items():
            if not is_met and getattr(self, name) != getattr(Training, name):
                raise InputError(
                    f"{name} has no effect without {need}. Leave it out, or give that."
                )

    @property
    def _needs_teacher(self) -> bool:
        return "logits" in self.losses or "align" in self.losses

    def _needs(self) -> dict[str, tuple[bool, str]]:
        """For options that depend on another: whether that is given, and what it is."""

        def method(*names: Method) -> tuple[bool, str]:
            return self.method in names, f"the method {' or '.join(names)}"

        return {
            **dict.fromkeys(("rank", "alpha", "lora_dropout", "lora_modules"), method("lora")),
            **dict.fromkeys(("bottleneck_width", "no_embedding_adapter"), method("bottleneck")),
            **{
                f"{loss.replace('-', '_')}_weight": (loss in self.losses, f"the loss {loss}")
                for loss in LOSSES
            },
            **dict.fromkeys(("monolingual", "template"), method("soft-prompt")),
            "frozen_layers": method("freeze"),
            "group": method("lora", "bottleneck"),
            "teacher": (self._needs_teacher, "the loss logits or align"),
            "mix_share": (bool(self.mix), "mix"),
            "alternate": (bool(self.synthetic), "synthetic"),
            "average": (self.keep == "average", "keep average"),
        }


@dataclass(frozen=True, kw_only=True)
class Finetune(Training):
    general: str | None = option("a general corpus, to measure forgetting on", None)
    score_pairs: int = option("the most pairs of each set to translate; 0 for none", 1000)
    settings: Path | None = option("a sweep's folder, whose best settings override these", None)


@dataclass(frozen=True, kw_only=True)
class Sweep(Training):
    sample: int | None = option("each trial trains on at most this many pairs", 1000, least=1)
    grid: dict[str, Any] | None = option(
        "such as learning-rate=1e-4,3e-4 rank=4,8 (default: three learning rates)", None
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.points()

    def points(self) -> list[dict[str, Any]]:
        """Every combination of the grid's values."""
        grid = self.grid or {}
        check_keys(grid, [spec.name for spec in fields(Settings)])
        for key, values in grid.items():
            if not isinstance(values, list) or not values:
                raise InputError(f"The grid's {key} must be a list of values, not {values!r}.")
        axes = [[convert(Settings, key, value) for value in grid[key]] for key in grid]
        return [dict(zip(grid, point, strict=True)) for point in itertools.product(*axes)]
