"""The Stepper for one path alone, whose time goes into reading the weights at every step.

A few more tokens in a step cost little. So it guesses what follows from the text so far, and where
the search then chooses the guessed token, its state is at hand. No output changes.
"""

from collections.abc import Sequence

import numpy as np

from edgemt.engines.base import Floats, Ids, Search
from edgemt.engines.onnx.causal.prefixes import Prefixes
from edgemt.engines.onnx.causal.reading import STEPS_AHEAD, empty_cache, read, read_prompt
from edgemt.engines.onnx.columns import Columns
from edgemt.engines.onnx.network import Network

# How many tokens are guessed after a match of one token, of two, and so on.
_GUESSES = (1, 3, 5, 7)


class Drafting:
    def __init__(
        self, network: Network, prefixes: Prefixes, prompt: Ids, limit: int, search: Search
    ) -> None:
        self._network, self._search = network, search
        self._columns = Columns(search.banned)
        self._choose = network.output.chooser(1, search)
        self._ids, self._longest = prompt, len(prompt) + limit
        self._cached = empty_cache(network, 1, len(prompt) + min(limit, STEPS_AHEAD))
        # From the latest token on: the guesses after it, and each one's state and attention.
        self._draft = prompt[:0]
        self._states, self._attention = read_prompt(network, search, prefixes, prompt, self._cached)
        self._seen: list[Floats] = []

    def best(self, count: int) -> tuple[Ids, Floats]:
        if self._attention is not None:
            self._seen.append(self._attention[0, 0, : len(self._ids) - len(self._seen)])
        ids, log_probs = self._choose(self._states[:, :1], count, self._columns)
        return ids[None], log_probs[None]

    def advance(self, tokens: Ids, parents: Ids | None = None) -> None:
        known, self._ids = len(self._ids), np.append(self._ids, tokens)
        if len(self._draft) and self._draft[0] == self._ids[-1]:
            self._draft, self._states = self._draft[1:], self._states[:, 1:]
            self._attention = None if self._attention is None else self._attention[:, 1:]
            return
        self._draft = guess(self._ids)[: self._longest - len(self._ids)]
        ids = np.append(self._ids, self._draft)
        if len(ids) > self._cached.shape[3]:
            old, self._cached = self._cached, empty_cache(self._network, 1, known + STEPS_AHEAD)
            self._cached[:, :, :, :known] = old[:, :, :, :known]
        ((self._states, self._attention),) = read(
            self._network, self._search, list(self._cached), ids, known
        )

    def keep(self, rows: Ids) -> None:
        """A search ends with its last sentence, so there is never one to drop."""

    def alignment(self, sentence: int, beams: Sequence[int]) -> Floats:
        return np.stack(self._seen)


def guess(ids: Ids) -> Ids:
    """What followed the last time that the text ended as it does now."""
    ends, count = np.arange(len(ids) - 1), 0
    for back, guesses in enumerate(_GUESSES[: len(ids)]):
        ends_too = ends[(ends >= back) & (ids[ends - back] == ids[-1 - back])]
        if not len(ends_too):
            break
        ends, count = ends_too, guesses
    return ids[ends[-1] + 1 :][:count] if count else ids[:0]
