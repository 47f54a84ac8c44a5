"""One batch on its way through the decoder graph: the Stepper that the search drives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgemt.engines.base import Floats, Ids, Search
from edgemt.engines.onnx.cache import Cache, as_mask, keep_rows
from edgemt.engines.onnx.layout import DECODER
from edgemt.engines.onnx.network import Network


class Decoding:
    """Encodes `sources` and reads `forced`, [sentences, tokens], from the start token on."""

    def __init__(
        self, network: Network, sources: Sequence[Sequence[int]], forced: Ids, search: Search
    ) -> None:
        self._network = network
        self._search = search
        self._columns = network.output.columns(sources, search)
        self._choose = network.output.chooser(len(sources), search)
        self._adapter = network.adapters.get(search.adapter)
        self._memory = network.encode(sources, self._adapter)
        lengths = np.array([len(source) for source in sources])
        padding = np.arange(self._memory[0].shape[2]) >= lengths[:, None]
        self._source_mask = as_mask(padding)[:, None, None]
        self._sentences = np.arange(len(sources))
        self._cache = Cache.for_forced(network, *forced.shape)
        # For each step, the sentences still going and their attention, [sentences, beams, source].
        self._attention: list[tuple[Ids, Floats]] = []

        self._bind(forced.shape[1], positions=np.arange(forced.shape[1]))
        self._run(forced)
        self.forced_states: Floats = self.states
        # Of the latest step, [sentences, beams, width].
        self.states: Floats = self.states[:, -1:].copy()
        self._attention = [(rows, attention[:, -1:]) for rows, attention in self._attention]
        self._is_bound = False

    def best(self, count: int) -> tuple[Ids, Floats]:
        sentences, beams, _ = self.states.shape
        ids, log_probs = self._choose(self.states, count, self._columns)
        return ids.reshape(sentences, beams, -1), log_probs.reshape(sentences, beams, -1)

    def advance(self, tokens: Ids, parents: Ids | None = None) -> None:
        if self._cache.extend(tokens.shape[1], parents) or not self._is_bound:
            self._bind(tokens.shape[1], positions=np.empty(1, np.int64))
        self._positions[0] = self._cache.position
        self._run(tokens)

    def keep(self, rows: Ids) -> None:
        self._cache.keep(rows)
        self._columns.keep(rows)
        if self._search.beam == 1:  # A batch's last few sentences gain from the screen too.
            self._choose = self._network.output.chooser(len(rows), self._search)
        self._memory = keep_rows(self._memory, rows)
        self._source_mask, self._sentences = self._source_mask[rows], self._sentences[rows]
        self._is_bound = False

    def alignment(self, sentence: int, beams: Sequence[int]) -> Floats:
        """The attention along one path, [len(beams), padded source length]."""
        steps = zip(self._attention, beams, strict=False)
        return np.concatenate([seen[rows == sentence, beam] for (rows, seen), beam in steps])

    def _run(self, tokens: Ids) -> None:
        self._embedded[...] = self._network.target_embedding.embed(tokens)
        if outputs := self._binding.run():
            self._network.observe(outputs)
            if self._search.align:
                self._attention.append((self._sentences, outputs["alignment"]))

    def _bind(self, tokens: int, positions: Ids) -> None:
        """Binding costs a tenth of a single sentence's step, so it lasts until a shape changes."""
        cache, decoder = self._cache, self._network.decoder
        width = self._network.layout.output.width
        self._embedded, self.states = np.empty((2, len(self._sentences), tokens, width), np.float32)
        self._positions = positions
        inputs: dict[str, NDArray[Any]] = {
            "embedded": self._embedded,
            "positions": positions,
            "first_slot": cache.first_slot,
            "slot_positions": cache.positions[:, None],
            "mask": cache.mask[:, None],
            "source_mask": self._source_mask,
            **self._adapter.inputs[DECODER],
        }
        outputs = {"states": self.states.reshape(-1, width)}
        for index, (memory, cached) in enumerate(zip(self._memory, cache.arrays, strict=True)):
            name = f"{index // 2}.{('keys', 'values')[index % 2]}"
            inputs[f"memory.{name}"] = memory
            inputs[f"cache.{name}"] = outputs[f"cache.{name}.next"] = cached
        taps = [name for name in decoder.outputs if ":" in name]
        self._binding = decoder.bind(inputs, outputs, taps + ["alignment"] * self._search.align)
        self._is_bound = True
