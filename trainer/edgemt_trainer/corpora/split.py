"""Keeps the text that a model is judged on apart from the text that it learns."""

import random
from collections.abc import Iterable, Sequence

import regex

from edgemt.formats.pairs import Pair

_NOT_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def split(pairs: Sequence[Pair], held_out: int, seed: int) -> list[list[Pair]]:
    """The training part, then `held_out` parts of a tenth each. No sentence is in two parts."""
    groups = _groups(pairs)
    random.Random(seed).shuffle(groups)
    size = max(1, round(len(pairs) / 10))
    train: list[Pair] = []
    parts: list[list[Pair]] = [[] for _ in range(held_out)]
    for group in groups:
        next((part for part in parts if len(part) + len(group) <= size), train).extend(group)
    return [train, *parts]


def sentences_of(pairs: Iterable[Pair]) -> set[str]:
    return {key for pair in pairs for key in _keys(pair)}


def seen(pairs: Iterable[Pair], sentences: set[str]) -> list[Pair]:
    """The pairs with a side among `sentences`."""
    return [pair for pair in pairs if not sentences.isdisjoint(_keys(pair))]


def _keys(pair: Pair) -> list[str]:
    """Case, spacing and punctuation do not make a sentence new."""
    return [_NOT_WORD.sub("", text.casefold()) or text for text in pair]


def _groups(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """Pairs that share a sentence, directly or through others, by union-find."""
    parents = list(range(len(pairs)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = index = parents[parents[index]]
        return index

    first: dict[str, int] = {}
    for index, pair in enumerate(pairs):
        for key in _keys(pair):
            parents[root(index)] = root(first.setdefault(key, index))
    groups: dict[int, list[Pair]] = {}
    for index, pair in enumerate(pairs):
        groups.setdefault(root(index), []).append(pair)
    return list(groups.values())
