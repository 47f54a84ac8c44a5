"""Pairs as padded arrays of words, for the word alignment."""

import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edgemt.formats.pairs import Pair
from edgemt.text.scripts import TOKEN

_STEM_LETTERS = 4
_MAX_WORDS = 120
# Between spaces, Chinese has whole sentences. They would fill the cache, and never come again.
_CACHED_LETTERS = 20
# The word pairs of one block: few enough for the processor's cache.
_BLOCK_LINKS = 60_000
_GOLDEN_RATIO = np.uint32(0x9E3779B1)

Floats = NDArray[np.float32]
Keys = NDArray[np.uint32]
# Each distinct word of a text, with its place from 0 to 1.
Words = dict[int, float]


@dataclass(frozen=True, slots=True)
class Side:
    # [pairs, words] each. A hash of 0 is padding.
    hashes: Keys
    places: Floats


@dataclass(frozen=True, slots=True)
class Block:
    # Where its pairs were among those given.
    indices: list[int]
    sides: tuple[Side, Side]


class Repeated:
    """Numbers the `most` frequent keys from 1, if they occur twice. All others get 0."""

    def __init__(self, arrays: Iterable[Keys], most: int) -> None:
        keys = np.concatenate([np.zeros(0, np.uint32), *(array[array > 0] for array in arrays)])
        keys.sort()
        distinct, repeats = np.unique(keys[1:][keys[1:] == keys[:-1]], return_counts=True)
        chosen = np.sort(np.argsort(-repeats, kind="stable")[:most])
        self.total = len(keys)
        self.keys: Keys = np.append(np.uint32(0), distinct[chosen])
        self.counts = np.append(0, repeats[chosen] + 1).astype(np.float32)
        # A hash table spares most keys the binary search. -1 marks a slot that several share.
        self._bits = len(self.keys).bit_length() + 2
        slots = self._slots(self.keys)
        self._numbers = np.zeros(1 << self._bits, np.int32)
        self._numbers[slots] = np.arange(len(slots))
        self._numbers[slots[self._numbers[slots] != np.arange(len(slots))]] = -1

    def __call__(self, keys: Keys) -> Keys:
        numbers = self._numbers.take(self._slots(keys))
        is_shared = numbers < 0
        numbers[is_shared] = np.searchsorted(self.keys, keys[is_shared], side="right") - 1
        numbers *= self.keys.take(numbers) == keys
        return numbers.view(np.uint32)

    def _slots(self, keys: Keys) -> Keys:
        return keys * _GOLDEN_RATIO >> np.uint32(32 - self._bits)


def blocks_of(pairs: Sequence[Pair]) -> Iterator[Block]:
    """Pairs of about the same length go together."""
    words = [(_words(source), _words(target)) for source, target in pairs]
    widths = [max(map(len, pair)) for pair in words]
    order = sorted(range(len(pairs)), key=widths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        indices = order[start : start + _BLOCK_LINKS // widths[order[start]] ** 2]
        sources, targets = zip(*(words[index] for index in indices), strict=True)
        yield Block(indices, (_padded(sources), _padded(targets)))
        start += len(indices)


def _words(text: str) -> Words:
    """A repeated word counts once: it is no further evidence."""
    hashes: list[int] = []
    for chunk in text.split()[:_MAX_WORDS]:
        hashes += _cached_hashes(chunk) if len(chunk) < _CACHED_LETTERS else _hashes(chunk)
    del hashes[_MAX_WORDS:]
    return {word: (place + 0.5) / len(hashes) for place, word in enumerate(hashes)}


def _hashes(chunk: str) -> tuple[int, ...]:
    """Only a word's start counts, so that its forms meet, and so do related words."""
    tokens = TOKEN.findall(unicodedata.normalize("NFKC", chunk).lower())
    return tuple(zlib.crc32(token[:_STEM_LETTERS].encode()) or 1 for token in tokens) or (1,)


_cached_hashes = lru_cache(1 << 17)(_hashes)


def _padded(texts: Sequence[Words]) -> Side:
    lengths = np.array([len(words) for words in texts])
    is_word = np.arange(lengths.max()) < lengths[:, None]
    side = Side(np.zeros(is_word.shape, np.uint32), np.zeros(is_word.shape, np.float32))
    side.hashes[is_word] = [word for words in texts for word in words]
    side.places[is_word] = [place for words in texts for place in words.values()]
    return side
