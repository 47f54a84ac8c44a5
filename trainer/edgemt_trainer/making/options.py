"""What `create` and `extend` take. Nothing here needs torch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgemt.errors import InputError
from edgemt_trainer.schema import option

# Marian normalizes after each block, which lets deeper stacks diverge.
_DEEPEST_POST_NORM = 12
_HEAD_WIDTH = 64
_SPECIAL = ("<s>", "<pad>", "<unk>", "<mask>")


@dataclass(frozen=True, kw_only=True)
class Create:
    source: str = option("the source language, such as en")
    target: str = option("the target language, such as de")
    languages: tuple[str, ...] = option("further languages, for a multilingual model", ())
    train: tuple[str, ...] = option("the corpora to learn the vocabulary from")
    family: Literal["auto", "marian", "t5", "m2m_100", "mbart"] = option(
        "auto: marian, or m2m_100 for further languages or over 12 layers", "auto"
    )
    encoder_layers: int = option("the encoder's depth", 6, least=1, below=201)
    decoder_layers: int = option("the decoder's depth", 6, least=1, below=201)
    width: int = option("of the embeddings and of each layer", 512, least=8, below=8193)
    feed_forward: int | None = option("default: 4 times the width", None, least=1, below=65537)
    heads: int | None = option("attention heads (default: one for each 64 of width)", None, least=1)
    vocabulary: int = option("the most pieces to learn", 32_000, least=1, below=500_001)
    tags: tuple[str, ...] = option("marks to keep as one token each, such as '<BT>'", ())
    seed: int = option("for the sample of text and the weights", 42, below=2**32)
    output: Path = option("the folder to write")

    def __post_init__(self) -> None:
        check_codes(self.all_languages)
        if self.width % 2 or self.width % self.head_count:
            raise InputError(
                f"A width of {self.width} is odd, or does not divide into {self.head_count} "
                f"heads. Change width or heads."
            )
        if self.family == "marian" and (need := self._beyond_marian()):
            raise InputError(f"The family marian does not suit {need}. Use m2m_100.")
        for tag in self.tags:
            if not re.fullmatch(r"<[A-Za-z][\w-]{0,13}>", tag, re.ASCII) or tag in _SPECIAL:
                raise InputError(
                    f"{tag!r} cannot be a tag. Use a short name in angle brackets, such as <BT>, "
                    f"other than {', '.join(_SPECIAL)}."
                )

    @property
    def all_languages(self) -> tuple[str, ...]:
        return (self.source, self.target, *self.languages)

    @property
    def architecture(self) -> str:
        if self.family != "auto":
            return self.family
        return "m2m_100" if self._beyond_marian() else "marian"

    @property
    def depths(self) -> dict[str, int]:
        return {"encoder": self.encoder_layers, "decoder": self.decoder_layers}

    @property
    def head_count(self) -> int:
        return self.heads or max(1, self.width // _HEAD_WIDTH)

    def _beyond_marian(self) -> str | None:
        if max(self.depths.values()) > _DEEPEST_POST_NORM:
            return f"more than {_DEEPEST_POST_NORM} layers, which need pre-norm"
        return "more than one pair" if self.languages else None


@dataclass(frozen=True, kw_only=True)
class Extend:
    model: str = option("a hub id, catalogue name or checkpoint folder")
    languages: tuple[str, ...] = option("the languages to add, such as si")
    train: tuple[str, ...] = option("corpora with text in those languages")
    source: str = option("the language that the corpora pair them with", "en")
    related: tuple[str, ...] = option(
        "NEW:KNOWN, such as si:hi, starts a language's token from another's", ()
    )
    pieces: int = option("the most pieces to add, besides single characters", 4000, below=100_001)
    seed: int = option("for the sample of text", 42, below=2**32)
    output: Path = option("the folder to write")

    def __post_init__(self) -> None:
        check_codes((self.source, *self.languages))
        for entry in self.related:
            new, _, known = entry.partition(":")
            if new not in self.languages or not known:
                raise InputError(
                    f"related has {entry!r}. Write NEW:KNOWN, where NEW is one of "
                    f"{', '.join(self.languages)}."
                )

    @property
    def relatives(self) -> dict[str, str]:
        return {new: known for new, _, known in (entry.partition(":") for entry in self.related)}


def check_codes(codes: Sequence[str]) -> None:
    for code in codes:
        if not re.fullmatch(r"[a-z]{2,3}([-_][A-Za-z0-9]{2,8})*", code):
            raise InputError(f"{code!r} is no language code. Use one such as de, fil or zh-Hant.")
        if codes.count(code) > 1:
            raise InputError(f"The language {code} is given twice. Name each once.")
