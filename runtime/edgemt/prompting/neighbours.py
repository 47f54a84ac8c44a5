"""Nearest neighbours among sentences, by the cosine of their embeddings."""

from collections.abc import Callable, Sequence

import numpy as np

from edgemt.engines.base import Floats
from edgemt.loading import Loaded
from edgemt.prompting.words import highest

Embed = Callable[[Sequence[str]], Floats]

_BLOCK = 2048
# A search reads every vector, so its time and the index's size go with this.
_WIDTH = 128


def embedded(model: Loaded, sentences: Sequence[str]) -> Floats:
    """With the space that goes before each in a prompt."""
    return model.engine.embed([model.tokenizer.encode(f" {sentence}") for sentence in sentences])


class Neighbours:
    """Embeddings lose their mean, which all sentences share, and keep their principal axes.

    The products use einsum, which starts no threads of its own.
    """

    def __init__(self, sentences: Sequence[str], embed: Embed) -> None:
        sample = embed(sentences[:: len(sentences) // _BLOCK + 1])
        self._mean = sample.mean(axis=0)
        sample = sample - self._mean
        _, axes = np.linalg.eigh(np.einsum("sv,sw->vw", sample, sample))
        self._axes = axes.T[-_WIDTH:].copy()
        self._vectors = np.empty((len(sentences), len(self._axes)), np.float32)
        for start in range(0, len(sentences), _BLOCK):
            block = slice(start, start + _BLOCK)
            self._vectors[block] = self._reduced(embed(sentences[block]))

    def nearest(self, embedding: Floats, most: int) -> list[int]:
        """The rows, the nearest first."""
        cosines = np.einsum("rw,w->r", self._vectors, self._reduced(embedding[None])[0])
        return highest(cosines + 2, most)

    def _reduced(self, embeddings: Floats) -> Floats:
        vectors: Floats = np.einsum("sw,aw->sa", embeddings - self._mean, self._axes)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
        return vectors
