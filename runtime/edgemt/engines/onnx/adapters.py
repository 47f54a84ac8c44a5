"""Adapters are inputs of the graphs, so one loaded base serves them all, from any thread.

An input that is not given keeps its default of zeros, and then its branch changes nothing.
"""

import json
import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgemt.engines.base import Floats
from edgemt.engines.onnx.layout import DECODER, ENCODER, adapter_file
from edgemt.errors import InputError

_SOFT_IDS, _SOFT_VECTORS = "decoder.embedding/ids", "decoder.embedding/vectors"


@dataclass(frozen=True, slots=True)
class Adapter:
    """By graph and by input. On disk it is one flat array, and a list of shapes."""

    inputs: Mapping[str, Mapping[str, Floats]]

    @property
    def soft_prompt(self) -> Mapping[int, Floats]:
        """The vectors that stand in for the embeddings of marked tokens, by the tokens' ids."""
        arrays = self.inputs[DECODER]
        if _SOFT_IDS not in arrays:
            return {}
        return dict(zip(map(int, arrays[_SOFT_IDS]), arrays[_SOFT_VECTORS], strict=True))

    @classmethod
    def load(cls, folder: Path, name: str) -> "Adapter":
        flat = np.load(adapter_file(folder, name, "npy")).astype(np.float32, copy=False)
        shapes = json.loads(adapter_file(folder, name, "shapes.json").read_bytes())
        inputs: dict[str, dict[str, Floats]] = {graph: {} for graph in shapes}
        for graph, arrays in inputs.items():
            for key, shape in shapes[graph].items():
                size = math.prod(shape)
                arrays[key], flat = flat[:size].reshape(shape), flat[size:]
        return cls(inputs)

    def save(self, folder: Path, name: str, halved: bool) -> None:
        """`halved` stores float16, where the values fit it. A soft prompt's ids do not."""
        graphs = self.inputs.items()
        flat = np.concatenate([array.ravel() for _, arrays in graphs for array in arrays.values()])
        fits = np.abs(flat).max() <= np.finfo(np.float16).max
        stored = flat.astype(np.float16 if halved and fits and not self.soft_prompt else np.float32)
        np.save(adapter_file(folder, name, "npy"), stored)
        shapes = {graph: {key: arrays[key].shape for key in arrays} for graph, arrays in graphs}
        adapter_file(folder, name, "shapes.json").write_text(json.dumps(shapes), "utf-8")


NO_ADAPTER = Adapter({ENCODER: {}, DECODER: {}})


class Adapters:
    """Reads each of a bundle's adapters on its first use, and then keeps it."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        self._folder = folder
        self._names = names
        self._loaded: dict[str, Adapter] = {}
        self._loading = threading.Lock()

    def get(self, name: str | None) -> Adapter:
        if name is None:
            return NO_ADAPTER
        if name not in self._names:
            raise InputError(
                f"The bundle has no adapter {name!r}. It has: {', '.join(self._names) or 'none'}. "
                f"Add one with: edgemt-export BUNDLE --adapter NAME=PATH"
            )
        with self._loading:
            if name not in self._loaded:
                self._loaded[name] = Adapter.load(self._folder, name)
            return self._loaded[name]
