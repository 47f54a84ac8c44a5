"""The filter for a side in another language.

`detect` has the last word, but is slow. So its model first screens a whole batch in numpy, and
only the few lines that fail there are put to it.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edgemt.formats.pairs import Pair
from edgemt.languages import primary
from edgemt.text.detect import detect, identifier
from edgemt_trainer.corpora.identify import is_identifiable

_SCREENED_BYTES = 256
# In one sentence, the identifier cannot tell these apart.
_ALIKE = (
    {"ar", "ary", "arz"},
    {"bs", "hr", "sr"},
    {"en", "pcm"},
    {"id", "ms"},
    {"nn", "no"},
    {"wuu", "yue", "zh"},
)


class Screen:
    """The identifier's naive Bayes model over byte n-grams, for many texts at once."""

    def __init__(self) -> None:
        model = identifier()
        self._languages = [primary(code) for code in model.nb_classes]
        self._weights, self._priors = model.nb_ptc.astype(np.float32), model.nb_pc
        # An automaton finds the n-grams. Each state has a row of moves, and a feature or -1.
        self._moves = np.asarray(model.tk_nextmove).reshape(-1, 256)
        self._rows, self._features = np.asarray(model.tk_row), np.asarray(model.tk_output)

    def likeliest(self, texts: Sequence[str]) -> list[str]:
        found = self._find_features(texts)
        rows = np.nonzero(found >= 0)[0]
        keys, counts = np.unique(rows * len(self._weights) + found[found >= 0], return_counts=True)
        rows, features = np.divmod(keys, len(self._weights))
        strengths = np.log1p(counts, dtype=np.float32)
        scores = [
            strengths[start:end] @ self._weights.take(features[start:end], axis=0)
            for start, end in pairwise(np.searchsorted(rows, range(len(texts) + 1)).tolist())
        ]
        return [self._languages[best] for best in (np.array(scores) + self._priors).argmax(1)]

    def _find_features(self, texts: Sequence[str]) -> NDArray[np.int32]:
        """[texts, bytes]: the feature that ends at each byte."""
        encoded = [(text.lower() if text.isupper() else text).encode() for text in texts]
        letters = np.array(encoded, f"S{_SCREENED_BYTES}").view(np.uint8).reshape(len(texts), -1)
        lengths = np.array([len(text) for text in encoded])
        found = np.full(letters.shape, -1, np.int32)
        states = np.zeros(len(texts), np.intp)
        for place in range(min(lengths.max(), _SCREENED_BYTES)):
            states = self._moves[self._rows[states], letters[:, place]]
            found[:, place] = np.where(place < lengths, self._features[states], -1)
        return found


class WrongLanguage:
    """A side in a language that the identifier does not know is not judged."""

    def __init__(self, source: str, target: str) -> None:
        self._screen = Screen()
        self._accepted = {
            side: sorted(_alike(code))
            for side, code in enumerate(map(primary, (source, target)))
            if is_identifiable(code)
        }

    def __call__(self, pairs: Sequence[Pair]) -> list[str | None]:
        reasons: list[str | None] = [None] * len(pairs)
        for side, accepted in self._accepted.items():
            texts = [pair[side] for pair in pairs]
            for index, guess in enumerate(self._screen.likeliest(texts)):
                if guess not in accepted and detect(texts[index], accepted) not in accepted:
                    reasons[index] = "language"
        return reasons


def _alike(code: str) -> set[str]:
    return next((group for group in _ALIKE if code in group), {code})
