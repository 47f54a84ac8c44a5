"""The state of one batch in the decoder.

Each sentence has one cache for all its beams. New tokens take the next free slots, and a mask
shows each beam its own ancestors, so beams change parents without anything being copied.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgemt.engines.base import Floats, Ids, Search
from edgemt.engines.onnx.network import LANES, Network, round_up
from edgemt.engines.onnx.session import Binding

_HIDDEN = np.float32(-np.inf)


class Decoding:
    """Encodes `sources` and reads `forced`, [sentences, tokens], from the start token on."""

    def __init__(
        self, network: Network, sources: Sequence[Sequence[int]], forced: Ids, search: Search
    ) -> None:
        self._network = network
        self._search = search
        self._banned = list(search.banned)
        self._memory = network.encode(sources)
        lengths = np.array([len(source) for source in sources])
        padding = np.arange(self._memory.shape[4]) >= lengths[:, None]
        self._source_mask = _as_mask(padding)[:, None, None]
        self._sentences = np.arange(len(sources))
        self._binding: Binding | None = None
        # For each step, the sentences still going and their attention, [sentences, beams, source].
        self._attention: list[tuple[Ids, Floats]] = []

        self._used = self._position = count = forced.shape[1]
        self._cache = network.empty_memory(len(sources), round_up(count, 2 * LANES))
        self._slot_positions = np.arange(self._cache.shape[4])
        causal = _as_mask(self._slot_positions > np.arange(count)[:, None])
        self.forced_states = self._run(forced, np.arange(count), causal[None], first_slot=0)
        self._states = self.forced_states[:, -1:]
        self._mask = np.tile(causal[-1], (len(sources), 1, 1))  # [sentences, beams, slots]
        self._attention = [(rows, attention[:, -1:]) for rows, attention in self._attention]

    def best(self, count: int) -> tuple[Ids, Floats]:
        sentences, beams, width = self._states.shape
        states = np.ascontiguousarray(self._states).reshape(-1, width)
        ids, log_probs = self._network.output.best(states, count, self._banned)
        return ids.reshape(sentences, beams, -1), log_probs.reshape(sentences, beams, -1)

    def advance(self, tokens: Ids, parents: Ids | None = None) -> None:
        sentences, beams = tokens.shape
        if parents is not None:
            self._mask = self._mask[np.arange(sentences)[:, None], parents]
        if self._used + beams > len(self._slot_positions):
            self._grow(beams)
        slots = np.arange(self._used, self._used + beams)
        self._mask[:, np.arange(beams), slots] = 0
        self._slot_positions[slots] = self._position
        self._states = self._run(tokens, np.array([self._position]), self._mask, self._used)
        self._used += beams
        self._position += 1

    def keep(self, rows: Ids) -> None:
        for place, row in enumerate(rows.tolist()):
            if place != row:
                self._memory[:, :, place] = self._memory[:, :, row]
                self._cache[:, :, place] = self._cache[:, :, row]
        self._memory = self._memory[:, :, : len(rows)]
        self._cache = self._cache[:, :, : len(rows)]
        self._source_mask = self._source_mask[rows]
        self._mask = self._mask[rows]
        self._sentences = self._sentences[rows]
        self._binding = None

    def alignment(self, sentence: int, beams: Sequence[int]) -> Floats:
        """The attention along one path, [len(beams), padded source length]."""
        steps = zip(self._attention, beams, strict=False)
        return np.concatenate([seen[rows == sentence, beam] for (rows, seen), beam in steps])

    def _grow(self, beams: int) -> None:
        """Attention reads every slot, used or not, so the cache grows in small steps."""
        used = self._used
        slots = round_up(used + max(4 * beams, used // 8), 2 * LANES)
        cache = self._network.empty_memory(len(self._mask), slots)
        cache[..., :used, :] = self._cache[..., :used, :]
        mask = np.full((*self._mask.shape[:2], slots), _HIDDEN)
        mask[..., :used] = self._mask[..., :used]
        self._cache, self._mask = cache, mask
        self._slot_positions = np.resize(self._slot_positions, slots)
        self._binding = None

    def _run(self, tokens: Ids, positions: Ids, mask: Floats, first_slot: int) -> Floats:
        network = self._network
        if self._binding is None:
            lasting = {"source_mask": self._source_mask}
            for kind, arrays in (("memory", self._memory), ("cache", self._cache)):
                for layer, (keys, values) in enumerate(arrays):
                    lasting[f"{kind}.{layer}.keys"] = keys
                    lasting[f"{kind}.{layer}.values"] = values
            wanted = [name for name in network.decoder.outputs if not name.endswith(".next")]
            self._binding = network.decoder.bind(lasting, wanted)
        outputs = self._binding.run(
            {
                "embedded": network.target_embedding.embed(tokens),
                "positions": positions,
                "slot_positions": self._slot_positions,
                "first_slot": np.full(len(tokens), first_slot),
                "mask": mask[:, None],
            }
        )
        network.observe(outputs)
        if self._search.align:
            self._attention.append((self._sentences, outputs["alignment"]))
        return outputs["states"].reshape(*tokens.shape, -1)


def _as_mask(hidden: NDArray[np.bool_]) -> Floats:
    return np.where(hidden, _HIDDEN, np.float32(0))
