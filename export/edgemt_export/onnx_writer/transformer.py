"""The encoder and decoder graphs. Between blocks, tokens are the rows of one matrix."""

from collections.abc import Callable

import numpy as np

from edgemt.engines.base import Floats
from edgemt_export.model import Model
from edgemt_export.onnx_writer.graph import Graph
from edgemt_export.onnx_writer.linear import linear
from edgemt_export.onnx_writer.sites import Site
from edgemt_export.positions import relative_buckets


def encoder_graph(graph: Graph, model: Model, with_states: bool = False) -> None:
    """In: `embedded` [sentences, tokens, width] and `positions` [tokens].

    Out: `memory.N`, the keys and values for decoder layer N, [sentences * tokens, 2 * inner].
    If asked, also `states`, [sentences * tokens, width].
    """
    stack = _Stack(graph, model, "encoder")
    bias = stack.position_bias(graph.reshape(stack.positions, 1, 1, -1))
    for layer in range(stack.shape.layers):

        def attention(name: str, inputs: str) -> str:
            return stack.attend(name, *stack.heads(f"{name}.qkv", inputs, parts=3), bias=bias)[0]

        stack.block(f"encoder.{layer}.self", attention)
        stack.block(f"encoder.{layer}.ffn", stack.feed_forward)
        stack.mark_stream(f"encoder.{layer}")
    states = stack.finish()
    layers = range(model.stacks["decoder"].layers)
    memories = [stack.linear(f"decoder.{layer}.cross.memory", states) for layer in layers]
    for layer, memory in enumerate(memories):
        graph.output(f"memory.{layer}", memory)
    if with_states:
        graph.output("states", states)


def decoder_graph(graph: Graph, model: Model) -> None:
    """Adds tokens to the cache, from `first_slot` on. They are beams, or a forced run.

    `positions` has one entry for beams, and one a token for a run.
    Out: `states` [sentences * tokens, width], `alignment` [sentences, tokens, source length].
    """
    stack = _Stack(graph, model, "decoder")
    first_slot = graph.input("first_slot", "sentences", dtype=np.int64)
    mask = graph.input("mask", "sentences", 1, "tokens", "cache")
    source_mask = graph.input("source_mask", "sentences", 1, 1, "memory")
    slot_positions = graph.input("slot_positions", "sentences", 1, "cache", dtype=np.int64)
    position_bias = stack.position_bias(slot_positions)
    bias = graph.op("Add", mask, position_bias) if position_bias else mask
    outputs: dict[str, str] = {}

    def stored(kind: str, name: str) -> list[str]:
        shape = "sentences", stack.shape.heads, kind, stack.shape.head_width
        layer = name.split(".")[1]
        return [graph.input(f"{kind}.{layer}.{part}", *shape) for part in ("keys", "values")]

    def self_attention(name: str, inputs: str) -> str:
        queries, *new = stack.heads(f"{name}.qkv", inputs, parts=3)
        written = {
            f"{cache}.next": graph.op("TensorScatter", cache, update, first_slot)
            for cache, update in zip(stored("cache", name), new, strict=True)
        }
        outputs.update(written)
        return stack.attend(name, queries, *written.values(), bias=bias)[0]

    def cross_attention(name: str, inputs: str) -> str:
        queries = stack.heads(f"{name}.query", inputs, parts=1)
        result, weights = stack.attend(name, *queries, *stored("memory", name), bias=source_mask)
        graph.tap(f"attention:{name}", weights)
        if name == f"decoder.{model.alignment_layer}.cross":
            outputs["alignment"] = graph.op("ReduceMean", weights, graph.constant([1]), keepdims=0)
        return result

    for layer in range(stack.shape.layers):
        stack.block(f"decoder.{layer}.self", self_attention)
        stack.block(f"decoder.{layer}.cross", cross_attention)
        stack.block(f"decoder.{layer}.ffn", stack.feed_forward)
        is_balanced = layer == stack.shape.layers - 1 and not model.family.pre_norm
        stack.mark_stream(f"decoder.{layer}", model.state_factors if is_balanced else None)
    outputs["states"] = stack.finish()
    graph.tap("input:output", outputs["states"])
    for name, value in outputs.items():
        graph.output(name, value)


class _Stack:
    """Builds one stack, holding the residual stream so far."""

    def __init__(self, graph: Graph, model: Model, name: str) -> None:
        self._graph, self._model, self._name = graph, model, name
        self.shape = model.stacks[name]
        self.positions = graph.input("positions", "positions", dtype=np.int64)
        stream = embedded = graph.input("embedded", "sentences", "tokens", model.width)
        if affine := model.table_affines.get(name):
            stream = graph.op("Mul", stream, graph.constant(affine.gain))
            stream = graph.op("Add", stream, graph.constant(np.asarray(affine.bias)))
        if model.embedding_scale != 1:
            stream = graph.op("Mul", stream, graph.constant(model.embedding_scale, np.float32))
        if model.family.positions != "relative":
            table = graph.constant(self.shape.positions)
            stream = graph.op("Add", stream, graph.op("Gather", table, self.positions))
        self._stream = self._norm(f"{name}.embedding", graph.reshape(stream, -1, model.width))
        self.mark_stream(f"{name}.embedding")
        per_head = graph.constant([-1, self.shape.head_width])
        self._by_heads = graph.op("Concat", graph.op("Shape", embedded, end=2), per_head, axis=0)

    def block(self, name: str, body: Callable[[str, str], str]) -> None:
        if self._model.family.pre_norm:
            change = body(name, self._norm(name, self._stream))
            self._stream = self._graph.op("Add", self._stream, change)
        else:
            change = body(name, self._stream)
            self._stream = self._norm(name, self._graph.op("Add", self._stream, change))

    def linear(self, name: str, inputs: str) -> str:
        """A matrix product, marked as a site for adapters."""
        result = linear(self._graph, self._model, name, inputs)
        outward, inward = self._model.matrices[name].weight.shape
        rectifies = self._model.follows_relu(name)
        self._graph.sites[name] = Site(inputs, result, inward, outward, rectifies=rectifies)
        return result

    def mark_stream(self, name: str, factors: Floats | None = None) -> None:
        stream, width = self._stream, self._model.width
        listed = None if factors is None else factors.tolist()
        self._graph.sites[name] = Site(stream, stream, width, width, factors=listed)

    def finish(self) -> str:
        return self._norm(f"{self._name}.final", self._stream)

    def position_bias(self, key_positions: str) -> str | None:
        """T5's bias by distance, from [sentences, 1, keys] to [sentences, heads, queries, keys]."""
        graph, farthest = self._graph, self._model.max_distance
        if self._model.family.positions != "relative":
            return None
        buckets = relative_buckets(len(self.shape.positions), farthest, self._name == "encoder")
        # Rolled, so that a negative offset indexes from the end.
        table = np.roll(self.shape.positions[buckets], -farthest, axis=0)
        offsets = graph.op("Sub", key_positions, graph.reshape(self.positions, -1, 1))
        offsets = graph.op("Clip", offsets, graph.constant(-farthest), graph.constant(farthest))
        return graph.op(
            "Transpose", graph.op("Gather", graph.constant(table), offsets), perm=[0, 3, 1, 2]
        )

    def heads(self, name: str, inputs: str, parts: int) -> list[str]:
        """Projects to `parts` arrays of [sentences, heads, tokens, head width]."""
        graph = self._graph
        split = graph.op("Reshape", self.linear(name, inputs), self._by_heads)
        heads = graph.op("Transpose", split, perm=[0, 2, 1, 3])
        return graph.ops("Split", parts, heads, axis=1, num_outputs=parts) if parts > 1 else [heads]

    def attend(self, name: str, *qkv: str, bias: str | None) -> tuple[str, str]:
        """The block's result, and the attention weights."""
        graph = self._graph
        queries, keys, values = qkv
        scores = graph.op("FusedMatMul", queries, keys, transB=1)
        weights = graph.op("Softmax", graph.op("Add", scores, bias) if bias else scores)
        mixed = graph.op("Transpose", graph.op("MatMul", weights, values), perm=[0, 2, 1, 3])
        merged = graph.reshape(mixed, -1, self.shape.heads * self.shape.head_width)
        return self.linear(f"{name}.out", merged), weights

    def feed_forward(self, name: str, inputs: str) -> str:
        graph, model = self._graph, self._model
        hidden = self.linear(f"{name}.in", inputs)
        if not model.follows_relu(f"{name}.out"):
            operator, attributes = _ACTIVATIONS[model.activation]
            hidden = graph.op(operator, hidden, **attributes)
        if f"{name}.linear" in model.matrices:
            hidden = graph.op("Mul", hidden, self.linear(f"{name}.linear", inputs))
        return self.linear(f"{name}.out", hidden)

    def _norm(self, name: str, inputs: str) -> str:
        graph, norm = self._graph, self._model.norms.get(name)
        if norm is None:
            return inputs
        operator = "RMSNormalization" if self._model.family.rms_norm else "LayerNormalization"
        arrays = [graph.constant(array) for array in (norm.gain, norm.bias) if array is not None]
        return graph.op(operator, inputs, *arrays, epsilon=self._model.norm_epsilon)


_ACTIVATIONS: dict[str, tuple[str, dict[str, float]]] = {
    "relu": ("Relu", {}),
    "gelu": ("Gelu", {}),
    "gelu_tanh": ("FastGelu", {}),
    "swish": ("QuickGelu", {"alpha": 1.0}),
}
