"""What `synthesize` takes. Nothing here needs torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgemt.errors import InputError
from edgemt.limits import MAX_BEAM
from edgemt_trainer.schema import option

# The prefix of the corpus in the output folder.
PAIRS = "pairs"


@dataclass(frozen=True, kw_only=True)
class Synthesize:
    model: tuple[str, ...] = option("bundles or checkpoints, each of which translates all the text")
    source: str = option("the source language of the corpus to make")
    target: str = option("its target language")
    text: tuple[str, ...] = option("corpora, of which one side is read, or files of one language")
    side: Literal["forward", "back"] = option(
        "forward translates source text, back translates target text", "forward"
    )
    search: Literal["greedy", "beam", "sampling"] = option("how to decode", "greedy")
    beam: int = option("beam: the width", 4, least=2, below=MAX_BEAM + 1)
    temperature: float = option("sampling: higher is more varied", 1.0, least=0.01)
    top_k: int = option("sampling: among this many of the likeliest tokens", 10, least=1)
    tag: str | None = option("a mark to put before each source, such as '<BT>'", None)
    raw: bool = option("the bare model, which sampling always uses", False)
    precision: Literal["int8", "float32"] = option("of a checkpoint's weights, on a CPU", "int8")
    sample: int | None = option("translate at most this many lines", None, least=1)
    trust_languages: bool = option("do not check the text's language", False)
    seed: int = option("for the sample and for sampling", 42, below=2**32)
    output: Path = option("the folder to write")

    def __post_init__(self) -> None:
        if self.source == self.target:
            raise InputError(f"--from and --to are both {self.source}. Give two languages.")
        if self.tag is not None and self.tag.split() != [self.tag]:
            raise InputError(f"The tag {self.tag!r} is not one word. Use one such as '<BT>'.")
        for name, search in _SEARCH_OF.items():
            if search != self.search and getattr(self, name) != getattr(Synthesize, name):
                raise InputError(
                    f"{name} has no effect with the search {self.search}. "
                    f"Leave it out, or use the search {search}."
                )

    @property
    def direction(self) -> tuple[str, str]:
        """The languages that the models read and write."""
        pair = self.source, self.target
        return pair if self.side == "forward" else pair[::-1]


_SEARCH_OF = {"beam": "beam", "temperature": "sampling", "top_k": "sampling"}
