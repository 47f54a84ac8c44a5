"""Matrix products. Each row of int8 activations has its own scale, so rows are independent."""

from dataclasses import dataclass

import numpy as np

from edgemt_export.model import Matrix, Model
from edgemt_export.onnx_writer.graph import Graph


@dataclass(frozen=True, slots=True)
class Rounded:
    """uint8 `values`, [rows, width], that stand for (values - zero) * step, with step [rows, 1]."""

    values: str
    zero: str
    step: str


def linear(graph: Graph, model: Model, name: str, inputs: str) -> str:
    """[rows, inputs] to [rows, outputs]. Applies the ReLU, where the matrix follows one."""
    matrix = model.matrices[name]
    if matrix.scales is None:
        inputs = graph.op("Relu", inputs) if model.follows_relu(name) else inputs
        graph.tap(f"input:{name}", inputs)
        return add_bias(graph, matrix, graph.op("MatMul", inputs, graph.constant(matrix.weight.T)))

    weight = graph.constant(matrix.weight.T)
    if name in model.sparse:
        # The gathered rows have new neighbours, so only 7-bit inputs are safe from saturation.
        rounded = round_positive(graph, inputs, levels=127)
        active = _active_columns(graph, inputs)
        values = graph.op("Gather", rounded.values, active, axis=1)
        weight = graph.op("Gather", weight, active, axis=0)
    else:
        positive = model.follows_relu(name)
        rounded = round_positive(graph, inputs) if positive else round_signed(graph, inputs)
        values = rounded.values
    scales = graph.constant(matrix.scales)
    product = graph.op("MatMulIntegerToFloat", values, weight, rounded.step, scales, rounded.zero)
    return add_bias(graph, matrix, product)


def add_bias(graph: Graph, matrix: Matrix, product: str) -> str:
    return product if matrix.bias is None else graph.op("Add", product, graph.constant(matrix.bias))


def round_signed(graph: Graph, inputs: str) -> Rounded:
    step = _step(graph, graph.op("Abs", inputs), 127)
    steps = graph.reshape(step, -1)
    middle = graph.constant(128, np.uint8)
    zeros = graph.op("Expand", middle, graph.op("Shape", steps))
    return Rounded(graph.op("QuantizeLinear", inputs, steps, zeros, axis=0), middle, step)


def round_positive(graph: Graph, inputs: str, levels: int = 255) -> Rounded:
    """Negative inputs saturate at zero, which is the ReLU."""
    step = _step(graph, inputs, levels)
    values = graph.op("QuantizeLinear", inputs, graph.reshape(step, -1), axis=0)
    return Rounded(values, graph.constant(0, np.uint8), step)


def _step(graph: Graph, magnitudes: str, levels: int) -> str:
    largest = graph.op("ReduceMax", magnitudes, graph.constant([1]))
    positive = graph.op("Clip", largest, graph.constant(1e-20, np.float32))
    return graph.op("Mul", positive, graph.constant(1 / levels, np.float32))


def _active_columns(graph: Graph, inputs: str) -> str:
    """The columns that are positive in any row. Leaving out the others changes no sum."""
    peaks = graph.op("ReduceMax", inputs, graph.constant([0]), keepdims=0)
    return graph.reshape(graph.op("NonZero", graph.op("Relu", peaks)), -1)
