"""What `shrink` and `distill` take."""

from dataclasses import dataclass
from pathlib import Path

from edgemt.errors import InputError
from edgemt_trainer.schema import option


@dataclass(frozen=True, kw_only=True)
class Shape:
    model: str = option("the teacher: a hub id, catalogue name or checkpoint folder")
    encoder_layers: int | None = option("default: the teacher's", None, least=1)
    decoder_layers: int | None = option("default: a third of the teacher's, or 2", None, least=1)
    feed_forward: int | None = option(
        "units in both stacks (default: the teacher's)", None, least=8
    )
    decoder_feed_forward: int | None = option("in the decoder alone; not for T5", None, least=8)
    seed: int = option("for the order of the text and all else", 42, below=2**32)
    output: Path = option("the folder to write")


@dataclass(frozen=True, kw_only=True)
class Shrink(Shape):
    train: tuple[str, ...] = option("corpora on which to fit the student's layers", ())
    source: str | None = option("their source language", None)
    target: str | None = option("their target language", None)

    def __post_init__(self) -> None:
        if self.train and not (self.source and self.target):
            raise InputError("Name the languages of train, with from and to.")


@dataclass(frozen=True, kw_only=True)
class Distill(Shape):
    source: str = option("the source language, such as en")
    target: str = option("the target language, such as de")
    train: tuple[str, ...] = option("source text: PREFIXes, plain files, or corpora of both sides")
    minutes: float | None = option("the wall time of the whole command", None, least=0.001)
    epochs: float | None = option("default: 3, or as many as --minutes allow", None, least=0.001)
    learning_rate: float = option("as a share of each matrix's size", 0.003, least=1e-9)
    batch_tokens: int | None = option("default: 1024, or 8192 on a GPU", None, least=1)
    trust_languages: bool = option("do not check the text's language", False)
