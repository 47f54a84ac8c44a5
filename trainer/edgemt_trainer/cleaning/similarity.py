"""The filter for pairs whose sides do not mean the same, by a multilingual sentence encoder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from edgemt.errors import InputError, needs_extra
from edgemt.formats.pairs import Pair
from edgemt.languages import primary
from edgemt_trainer.cleaning.words import Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class Encoder:
    hub_id: str
    pooling: Literal["mean", "pooler"]
    min_similarity: float
    # From its model card. None for one that is trusted with any.
    languages: str | None = None

    def knows(self, code: str) -> bool:
        return self.languages is None or primary(code) in self.languages.split()


ENCODERS: Mapping[str, Encoder] = {
    "minilm": Encoder(
        hub_id="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        pooling="mean",
        min_similarity=0.55,
        languages="ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku "
        "lt lv mk mn mr ms my nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh",
    ),
    "labse": Encoder(hub_id="sentence-transformers/LaBSE", pooling="pooler", min_similarity=0.75),
}


class Dissimilar:
    def __init__(self, encoder: Encoder, copy: str | None, min_similarity: float | None) -> None:
        with needs_extra("train"):
            from edgemt_trainer.embeddings import Embedder
        try:
            self._embedder = Embedder(copy or encoder.hub_id, encoder.pooling)
        except InputError as error:
            raise InputError(f"{error} Use --embeddings-from, or --skip similarity.") from None
        self._least = encoder.min_similarity if min_similarity is None else min_similarity

    def __call__(self, pairs: Sequence[Pair]) -> list[str | None]:
        return ["similarity" if cosine < self._least else None for cosine in self.scores(pairs)]

    def scores(self, pairs: Sequence[Pair]) -> Floats:
        vectors = self._embedder.embed([text for pair in pairs for text in pair])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        cosines: Floats = np.vecdot(vectors[::2], vectors[1::2])
        return cosines
