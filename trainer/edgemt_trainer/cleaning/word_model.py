"""A word alignment in the manner of fast_align: IBM model 2 with a pull towards the diagonal.

A pair's score is the log of how much likelier each side is given the other than by word
frequencies alone, averaged over both directions. Words that the model knows nothing of add
almost nothing, so a model that had little text gives scores near 0 rather than wrong ones.
"""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from edgemt.formats.pairs import Pair
from edgemt_trainer.cleaning.words import Block, Floats, Keys, Repeated, blocks_of

_ROUNDS = 4
_TENSION = 4.0  # The pull towards the diagonal.
_UNALIGNED = 0.5  # The share of words that translate nothing.
_SMOOTHING = 3.0  # The weight, in counts, of what is assumed of a word before it is seen:
_SAME_WORD = 0.15  # that it stays as it is with this probability, like a name or a number.
_EXTRA_WORDS = 2000  # Added to the count of all words, or a tiny corpus would have no rare ones.
_FIRST_COUNT = 0.05  # Two words that meet are linked about this often.
_WORD_BITS = 16
_MAX_LINKS = 1 << 21

T = TypeVar("T", bound=np.generic)


class WordModel:
    """Learns by expectation maximization. Both directions share one table of counts."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        blocks = list(blocks_of(pairs))
        self._vocabularies = [
            Repeated((block.sides[side].hashes for block in blocks), (1 << _WORD_BITS) - 1)
            for side in (0, 1)
        ]
        self._table = Repeated((_link_keys(self._words(block)) for block in blocks), _MAX_LINKS)
        links = [self._links(block) for block in blocks]
        self._set_counts(self._table.counts * _FIRST_COUNT)
        for _ in range(_ROUNDS):
            counts = np.zeros_like(self._counts)
            for block, numbers in zip(blocks, links, strict=True):
                np.add.at(counts, numbers.ravel(), self._expected(block, numbers).ravel())
            self._set_counts(counts)

    def scores(self, pairs: Sequence[Pair]) -> Floats:
        scores = np.zeros(len(pairs), np.float32)
        for block in blocks_of(pairs):
            for side, (_, odds) in enumerate(self._odds(block, self._links(block))):
                is_word = _along(side, block.sides[side].hashes) > 0
                scores[block.indices] += (np.log(odds) * is_word).sum((1, 2)) / 2
        return scores

    def _words(self, block: Block) -> list[Keys]:
        return [_along(s, self._vocabularies[s](block.sides[s].hashes)) for s in (0, 1)]

    def _links(self, block: Block) -> Keys:
        """[pairs, source words, target words]: where each two words are in the table."""
        return self._table(_link_keys(self._words(block)))

    def _set_counts(self, counts: Floats) -> None:
        counts[0] = 0  # Where all unknown links fall.
        words = np.divmod(self._table.keys, 1 << _WORD_BITS)
        self._counts = counts
        self._totals = [
            np.bincount(words[side], counts, len(vocabulary.keys)).astype(np.float32) + _SMOOTHING
            for side, vocabulary in enumerate(self._vocabularies)
        ]

    def _expected(self, block: Block, links: Keys) -> Floats:
        """The probability of each link."""
        backward, forward = (by_link / odds for by_link, odds in self._odds(block, links))
        return np.divide(backward + forward, 2, dtype=np.float32)

    def _odds(self, block: Block, links: Keys) -> Iterator[tuple[Floats, Floats]]:
        """For each side, its words' probabilities over their frequencies: by link, and in all."""
        source, target = block.sides
        words, closeness = self._words(block), _closeness(block)
        is_same = _along(0, source.hashes) == _along(1, target.hashes)
        counts = self._counts[links] + is_same * np.float32(_SMOOTHING * _SAME_WORD)
        for side, other in ((0, 1), (1, 0)):
            vocabulary, axis = self._vocabularies[side], 1 + other
            frequency = (vocabulary.counts[words[side]] + 1) / (vocabulary.total + _EXTRA_WORDS)
            prior = closeness * ((1 - _UNALIGNED) / (closeness.sum(axis, keepdims=True) + 1e-9))
            per_count = prior / self._totals[other][words[other]]
            by_link = per_count * counts / frequency
            by_chance = per_count * (_SMOOTHING * (1 - _SAME_WORD))
            yield by_link, (by_link + by_chance).sum(axis, keepdims=True) + _UNALIGNED


def _along(side: int, values: NDArray[T]) -> NDArray[T]:
    """Lays [pairs, words] along that side's axis of [pairs, source words, target words]."""
    return values[:, None, :] if side else values[:, :, None]


def _closeness(block: Block) -> Floats:
    source, target = block.sides
    distance = np.abs(_along(0, source.places) - _along(1, target.places))
    is_link = _along(0, source.hashes > 0) & _along(1, target.hashes > 0)
    return np.where(is_link, np.exp(-_TENSION * distance), 0)


def _link_keys(words: Sequence[Keys]) -> Keys:
    source, target = words
    return np.where((source > 0) & (target > 0), source << _WORD_BITS | target, 0)
