"""The one graph of a decoder-only model. Between blocks, tokens are the rows of one matrix."""

import numpy as np

from edgemt_export.causal.smoothing import ROTATED_BLOCK, rotation
from edgemt_export.model import Model
from edgemt_export.onnx_writer.graph import Graph
from edgemt_export.onnx_writer.linear import linear
from edgemt_export.onnx_writer.sites import Site


def causal_graph(graph: Graph, model: Model) -> None:
    """Adds tokens to the cache, from `first_slot` on. They are beams, or a run of a prompt.

    Where `is_soft`, `soft` replaces `embedded`. `wanted` lists rows of [sentences * tokens].
    Out: `states` for those rows, and `alignment` [sentences, tokens, cache].
    """
    attention, layers = _Attention(graph, model), model.stacks["decoder"].layers
    wanted = graph.input("wanted", "wanted", dtype=np.int64)
    stream = _embeddings(graph, model)
    for layer in range(layers):
        name = f"decoder.{layer}"
        qkv = linear(graph, model, f"{name}.self.qkv", _norm(graph, model, f"{name}.self", stream))
        mixed = attention.attend(layer, qkv)
        if layer == layers - 1:
            stream, mixed = (graph.op("Gather", rows, wanted) for rows in (stream, mixed))
        stream = graph.op("Add", stream, linear(graph, model, f"{name}.self.out", mixed))
        stream = graph.op("Add", stream, _feed_forward(graph, model, f"{name}.ffn", stream))
    states = _norm(graph, model, "decoder.final", stream)
    graph.tap("input:output", states)
    graph.outputs({"states": states, "alignment": attention.alignment(), **attention.written})


def _embeddings(graph: Graph, model: Model) -> str:
    shape = "sentences", "tokens"
    rows, soft = (graph.input(name, *shape, model.width) for name in ("embedded", "soft"))
    if affine := model.table_affines.get("decoder"):
        rows = graph.op("Mul", rows, graph.constant(affine.gain))
        rows = graph.op("Add", rows, graph.constant(np.asarray(affine.bias)))
    rows = graph.op("Where", graph.input("is_soft", *shape, 1, dtype=np.bool_), soft, rows)
    stream = graph.reshape(rows, -1, model.width)
    graph.sites["decoder.embedding"] = Site(stream, stream, model.width, model.width)
    return stream


def _norm(graph: Graph, model: Model, name: str, inputs: str) -> str:
    gain = graph.constant(model.norms[name].gain)
    return graph.op("RMSNormalization", inputs, gain, epsilon=model.norm_epsilon)


def _feed_forward(graph: Graph, model: Model, name: str, stream: str) -> str:
    inputs = _norm(graph, model, name, stream)
    gate = graph.op("QuickGelu", linear(graph, model, f"{name}.in", inputs), alpha=1.0)
    hidden = graph.op("Mul", gate, linear(graph, model, f"{name}.linear", inputs))
    if f"{name}.out" in model.rotated:
        blocks = graph.reshape(hidden, -1, ROTATED_BLOCK)
        turned = graph.op("MatMul", blocks, graph.constant(rotation()))
        hidden = graph.reshape(turned, -1, model.matrices[f"{name}.out"].weight.shape[1])
    return linear(graph, model, f"{name}.out", hidden)


class _Attention:
    """The query heads of a group become further rows, so that they read their keys only once."""

    def __init__(self, graph: Graph, model: Model) -> None:
        self._graph, self._stack = graph, model.stacks["decoder"]
        self._alignment_heads = model.alignment_heads or [(self._stack.layers - 1, 0)]
        self._positions = graph.input("positions", "sentences", "tokens", dtype=np.int64)
        self._first_slot = graph.input("first_slot", "sentences", dtype=np.int64)
        mask = graph.input("mask", "sentences", 1, "tokens", "cache")
        self._mask = graph.op("Tile", mask, graph.constant([1, 1, self._stack.group, 1]))
        self._turns = [graph.constant(wave(self._stack.positions)) for wave in (np.cos, np.sin)]
        per_head = graph.constant([-1, self._stack.head_width])
        self._by_heads = graph.op("Concat", graph.op("Shape", self._positions), per_head, axis=0)
        self._weights: list[str] = []
        # The graph's outputs for the cache.
        self.written: dict[str, str] = {}

    def attend(self, layer: int, qkv: str) -> str:
        graph, stack = self._graph, self._stack
        heads = graph.op("Transpose", graph.op("Reshape", qkv, self._by_heads), perm=[0, 2, 1, 3])
        counts = graph.constant([stack.heads, stack.key_heads, stack.key_heads])
        queries, keys, values = graph.ops("Split", 3, heads, counts, axis=1)
        queries, keys = (
            graph.op("RotaryEmbedding", it, *self._turns, self._positions) for it in (queries, keys)
        )
        keys, values = self._write(f"{layer}.keys", keys), self._write(f"{layer}.values", values)
        grouped = graph.reshape(queries, 0, stack.key_heads, -1, stack.head_width)
        scores = graph.op("FusedMatMul", grouped, keys, transB=1, alpha=stack.head_width**-0.5)
        self._weights.append(weights := graph.op("Softmax", graph.op("Add", scores, self._mask)))
        if graph.tapped:
            graph.tap(f"attention:{layer}", self._by_head(weights))
        if stack.group > 1:
            mixed = graph.op("MatMul", weights, values)
        else:  # With a factor of 1, a lone row would get a kernel that adds in another order.
            mixed = graph.op("Neg", graph.op("FusedMatMul", weights, values, alpha=-1.0))
        mixed = graph.op("Transpose", self._by_head(mixed), perm=[0, 2, 1, 3])
        return graph.reshape(mixed, -1, stack.heads * stack.head_width)

    def alignment(self) -> str:
        graph = self._graph
        chosen = [
            graph.op("Gather", self._by_head(self._weights[layer]), graph.constant(head), axis=1)
            for layer, head in self._alignment_heads
        ]
        return graph.op("Mean", *chosen)

    def _by_head(self, grouped: str) -> str:
        """From [sentences, key heads, group * tokens, N] to [sentences, heads, tokens, N]."""
        return self._graph.reshape(grouped, 0, self._stack.heads, -1, 0)

    def _write(self, name: str, new: str) -> str:
        shape = "sentences", self._stack.key_heads, "cache", self._stack.head_width
        cache = self._graph.input(f"cache.{name}", *shape)
        written = self._graph.op("TensorScatter", cache, new, self._first_slot)
        self.written[f"{cache}.next"] = written
        return written
