"""The decoder graph, bound to a cache and to one shape of input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgemt.engines.base import Floats, Ids, Search
from edgemt.engines.onnx.network import Network


class Step:
    """Writes tokens into `arrays` from `first_slot` on. `mask` is [sentences, tokens, slots].

    The caller may change those three in place between runs. With `last_only`, the last layer
    does no more than fill the cache for the other tokens.
    """

    def __init__(
        self,
        network: Network,
        search: Search,
        arrays: Sequence[Floats],
        first_slot: Ids,
        mask: Floats,
        last_only: bool = False,
    ) -> None:
        self._network = network
        self._soft_prompt = network.adapters.get(search.adapter).soft_prompt
        shape, width = mask.shape[:2], network.layout.output.width
        wanted = np.arange(shape[0] * shape[1], dtype=np.int64)[-1 if last_only else 0 :]
        self._embedded, self._soft = np.zeros((2, *shape, width), np.float32)
        self._is_soft = np.zeros((*shape, 1), np.bool_)
        self._positions = np.zeros(shape, np.int64)
        self._states = np.empty((len(wanted), width), np.float32)
        inputs: dict[str, NDArray[Any]] = {
            "embedded": self._embedded,
            "soft": self._soft,
            "is_soft": self._is_soft,
            "positions": self._positions,
            "first_slot": first_slot,
            "mask": mask[:, None],
            "wanted": wanted,
        }
        outputs = {"states": self._states}
        for index, cached in enumerate(arrays):
            name = f"cache.{index // 2}.{('keys', 'values')[index % 2]}"
            inputs[name] = outputs[f"{name}.next"] = cached
        taps = [name for name in network.decoder.outputs if ":" in name]
        self._binding = network.decoder.bind(inputs, outputs, taps + ["alignment"] * search.align)
        # Of the latest run, if the search asks for it: [sentences, tokens, slots].
        self.attention: Floats | None = None

    def run(self, tokens: Ids, positions: Ids) -> Floats:
        """The states, [sentences, tokens, width]. The next run overwrites them."""
        rows = self._network.layout.output.rows
        self._embedded[...] = self._network.target_embedding.embed(tokens % rows)
        self._positions[...] = positions
        self._is_soft[...] = False
        for token, vector in self._soft_prompt.items():
            places = tokens == token + rows
            self._soft[places], self._is_soft[places] = vector, True
        if outputs := self._binding.run():
            self._network.observe(outputs)
            self.attention = outputs.get("alignment")
        return self._states.reshape(len(tokens), -1, self._states.shape[1])
