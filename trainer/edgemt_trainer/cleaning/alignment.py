"""The filter for pairs whose words do not translate each other.

A model that has learnt from a pair finds it plausible, whatever it says. So pairs fall into
folds by their fingerprints, and each fold is judged by a model that learnt from the others.
"""

from collections.abc import Sequence

import numpy as np

from edgemt.formats.pairs import Pair
from edgemt_trainer.cleaning.rules import fingerprint
from edgemt_trainer.cleaning.word_model import WordModel
from edgemt_trainer.cleaning.words import Floats

# Fewer pairs teach nothing.
MIN_SAMPLE_PAIRS = 50
# More folds leave each model more of a small sample, and cost more time.
_FOLDS_OF_SMALL, _SMALL_PAIRS, _FOLDS = 8, 3000, 2
_PROBED_PAIRS = 1000
_MIN_SCORE = 1.0


class Misaligned:
    def __init__(self, sample: Sequence[Pair], min_score: float | None = None) -> None:
        count = _FOLDS_OF_SMALL if len(sample) < _SMALL_PAIRS else _FOLDS
        self._models = [
            WordModel([pair for pair in sample if fingerprint(pair) % count != fold])
            for fold in range(count)
        ]
        self._min_score = min_score
        self._good_score = float(np.quantile(self.scores(sample[:_PROBED_PAIRS]), 0.75))

    def __call__(self, pairs: Sequence[Pair]) -> list[str | None]:
        return [
            "alignment" if score < self._threshold(pair) else None
            for pair, score in zip(pairs, self.scores(pairs).tolist(), strict=True)
        ]

    def scores(self, pairs: Sequence[Pair]) -> Floats:
        folds = np.array([fingerprint(pair) % len(self._models) for pair in pairs])
        scores = np.zeros(len(pairs), np.float32)
        for fold, model in enumerate(self._models):
            indices = np.flatnonzero(folds == fold).tolist()
            scores[indices] = model.scores([pairs[index] for index in indices])
        return scores

    def _threshold(self, pair: Pair) -> float:
        """Where the model knows little or the text is short, a true pair cannot score much."""
        if self._min_score is not None:
            return self._min_score
        size_bytes = len("".join(pair).encode())
        return min(_MIN_SCORE, self._good_score / 3 - 2, size_bytes / 50 - 1.5)
