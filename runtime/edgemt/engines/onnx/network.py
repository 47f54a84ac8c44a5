"""The graphs and tables of one model, and its encoder."""

from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from edgemt.engines.base import Floats
from edgemt.engines.onnx.adapters import NO_ADAPTER, Adapter, Adapters
from edgemt.engines.onnx.layout import DECODER, ENCODER, LANES, WEIGHTS, Layout, adapted, round_up
from edgemt.engines.onnx.output import OutputLayer
from edgemt.engines.onnx.session import Arrays, Session
from edgemt.engines.onnx.table import Table, WeightsFile

# Enough rows for the matrix kernels, few enough for the activations to stay in the cache.
_ENCODER_TOKENS = 192


class Network:
    def __init__(self, folder: Path) -> None:
        self.layout = layout = Layout.load(folder)
        weights = WeightsFile(folder / WEIGHTS)
        self.target_embedding = Table(weights, layout.target_embedding)
        self.adapters = Adapters(folder, layout.adapters)
        if layout.source_embedding is None:
            self.decoder = Session(folder / DECODER)
        else:
            self.source_embedding = Table(weights, layout.source_embedding)
            self.encoder, self.decoder = (
                Session(folder / (adapted(graph) if layout.adapters else graph))
                for graph in (ENCODER, DECODER)
            )
        self.output = OutputLayer(folder, layout, Table(weights, layout.output))
        # Sees everything that the graphs put out. The exporter measures activations with it.
        self.observe: Callable[[Arrays], None] = lambda outputs: None

    def empty_arrays(self, sentences: int, length: int) -> list[Floats]:
        """Zeros for each decoder layer's keys and values, [sentences, heads, length, width]."""
        layout = self.layout
        shape = sentences, layout.decoder_heads, length, layout.decoder_head_width
        return [np.zeros(shape, np.float32) for _ in range(2 * layout.decoder_layers)]

    def encode(
        self, sources: Sequence[Sequence[int]], adapter: Adapter = NO_ADAPTER
    ) -> list[Floats]:
        """The keys and values that the decoder attends to, in the shape of `empty_arrays`.

        Neighbours of equal length run together, so the encoder needs no padding and no mask.
        """
        memory = self.empty_arrays(len(sources), round_up(max(map(len, sources)), LANES))
        row = 0
        for length, group in groupby(sources, key=len):
            equal = np.array(list(group))
            at_once = max(1, _ENCODER_TOKENS // length)
            for first in range(0, len(equal), at_once):
                ids = equal[first : first + at_once]
                inputs: Arrays = {
                    "embedded": self.source_embedding.embed(ids),
                    "positions": np.arange(length),
                }
                outputs = self.encoder.run({**inputs, **adapter.inputs[ENCODER]})
                self.observe(outputs)
                for index, target in enumerate(memory):
                    both = outputs[f"memory.{index // 2}"].reshape(
                        *ids.shape, 2, -1, target.shape[3]
                    )
                    target[row : row + len(ids), :, :length] = both[:, :, index % 2].swapaxes(1, 2)
                row += len(ids)
        return memory
