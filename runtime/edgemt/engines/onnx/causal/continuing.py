"""A batch of prompts on its way through the decoder graph: the Stepper that the search drives."""

from collections.abc import Sequence

import numpy as np

from edgemt.engines.base import Floats, Ids, Search
from edgemt.engines.onnx.cache import Cache
from edgemt.engines.onnx.causal.prefixes import Prefixes
from edgemt.engines.onnx.causal.reading import STEPS_AHEAD, causal_mask, empty_cache, read_prompt
from edgemt.engines.onnx.causal.step import Step
from edgemt.engines.onnx.columns import Columns
from edgemt.engines.onnx.network import Network


class Continuing:
    def __init__(
        self, network: Network, prefixes: Prefixes, prompts: Sequence[Ids], search: Search
    ) -> None:
        self._network, self._search = network, search
        self._columns = Columns(search.banned)
        self._choose = network.output.chooser(len(prompts), search)
        self._lasts = np.array([len(prompt) - 1 for prompt in prompts])
        self._sentences = np.arange(len(prompts))
        self._longest = max(map(len, prompts))
        cached = empty_cache(network, len(prompts), self._longest + STEPS_AHEAD)
        self._states = np.empty((len(prompts), 1, network.layout.output.width), np.float32)
        # By sentence, for each step, the beams' attention to the prompt.
        self._attention: list[list[Floats]] = [[] for _ in prompts]
        # In this order, each prompt follows the one that it shares most with.
        for row in sorted(range(len(prompts)), key=lambda row: prompts[row].tolist()):
            own = cached[:, row : row + 1]
            states, attention = read_prompt(network, search, prefixes, prompts[row], own)
            self._states[row] = states[0]
            self._note([row], attention)
        mask = causal_mask(self._lasts[:, None], cached.shape[3])
        self._cache = Cache(list(cached), mask, self._lasts.copy())
        self._step: Step | None = None

    def best(self, count: int) -> tuple[Ids, Floats]:
        sentences, beams, _ = self._states.shape
        ids, log_probs = self._choose(self._states, count, self._columns)
        return ids.reshape(sentences, beams, -1), log_probs.reshape(sentences, beams, -1)

    def advance(self, tokens: Ids, parents: Ids | None = None) -> None:
        cache = self._cache
        if cache.extend(tokens.shape[1], parents) or self._step is None:
            self._step = Step(
                self._network, self._search, cache.arrays, cache.first_slot, cache.mask
            )
        self._lasts += 1
        self._states = self._step.run(tokens, self._lasts[:, None])
        self._note(self._sentences.tolist(), self._step.attention)

    def keep(self, rows: Ids) -> None:
        self._cache.keep(rows)
        self._lasts, self._sentences = self._lasts[rows], self._sentences[rows]
        self._step = None

    def alignment(self, sentence: int, beams: Sequence[int]) -> Floats:
        """The attention along one path, [len(beams), longest prompt]."""
        steps = zip(self._attention[sentence], beams, strict=False)
        return np.stack([seen[beam] for seen, beam in steps])

    def _note(self, sentences: Sequence[int], attention: Floats | None) -> None:
        if attention is not None:
            for sentence, seen in zip(sentences, attention, strict=True):
                self._attention[sentence].append(seen[:, : self._longest])
