"""What `group` takes. Nothing here needs torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgemt.errors import InputError
from edgemt_trainer.making.options import check_codes
from edgemt_trainer.schema import option

GROUPS = "groups.json"


@dataclass(frozen=True, kw_only=True)
class Group:
    languages: tuple[str, ...] = option("the languages to sort, such as ru pl hi bn")
    by: Literal["family", "pair", "all", "mixture", "random"] = option("how to sort", "family")
    text: tuple[str, ...] = option("mixture: the PREFIX of a PREFIX.LANGUAGE file for each", ())
    encoder: str = option("mixture: the model that reads the text", "FacebookAI/xlm-roberta-base")
    sentences: int = option("mixture: the most to read of each language", 500, least=2)
    dimensions: int = option("mixture: the most principal components to keep", 100, least=1)
    clusters: int | None = option("mixture: default: as many as there are families", None, least=1)
    seed: int = option("for the mixture and the random groups", 42, below=2**32)
    output: Path = option("the folder to write groups.json in")

    def __post_init__(self) -> None:
        check_codes(self.languages)
        if self.by == "mixture" and not self.text:
            raise InputError("A mixture needs text in each language. Give --text PREFIX.")
        if self.clusters and self.clusters > len(self.languages):
            raise InputError(
                f"{len(self.languages)} languages cannot fill {self.clusters} clusters. "
                f"Ask for fewer."
            )
