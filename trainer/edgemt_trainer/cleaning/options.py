"""What `clean` takes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgemt.errors import InputError
from edgemt_trainer.schema import check_keys, option

# In the order of their turns, the cheapest first. A filter's name is its reason.
FILTERS = (
    "duplicate",
    "too_long",
    "copy",
    "language",
    "cut_short",
    "length_ratio",
    "alignment",
    "similarity",
)
_SKIPPABLE = ("normalization", *FILTERS)
_FILTER_OF = {
    "max_words": "too_long",
    "max_ratio": "length_ratio",
    "min_alignment": "alignment",
    "min_similarity": "similarity",
    "embeddings": "similarity",
    "embeddings_from": "similarity",
}


@dataclass(frozen=True, kw_only=True)
class Clean:
    source: str = option("the source language, such as en")
    target: str = option("the target language, such as de")
    train: tuple[str, ...] = option(
        "the corpora to clean: a PREFIX of two files, one file with both sides, or ZIP:DOMAIN"
    )
    skip: tuple[str, ...] = option(
        f"switch off any of {' '.join(_SKIPPABLE)}; the last is by far the slowest, and "
        f"downloads an embedding model",
        (),
    )
    max_words: int = option("a longer side is too long", 150, least=1)
    max_ratio: float = option("how far lengths may stray from the corpus's ratio", 1.5, least=1)
    min_alignment: float | None = option(
        "the least alignment score (default: 1, and less where there is little to go by)",
        None,
        least=-1000,
    )
    embeddings: Literal["minilm", "labse"] = option("the model that judges similarity", "minilm")
    embeddings_from: str | None = option("a folder or hub id with a copy of that model", None)
    min_similarity: float | None = option(
        "the least cosine (default: 0.55 for minilm, 0.75 for labse)", None, least=-1, below=1
    )
    output: Path = option("the PREFIX of the files to write")

    def __post_init__(self) -> None:
        if self.source.lower() == self.target.lower():
            raise InputError(f"--from and --to are both {self.source}. Give two languages.")
        check_keys(self.skip, _SKIPPABLE)
        for name, owner in _FILTER_OF.items():
            if owner in self.skip and getattr(self, name) != getattr(Clean, name):
                raise InputError(f"{name} has no effect while {owner} is skipped. Leave one out.")
