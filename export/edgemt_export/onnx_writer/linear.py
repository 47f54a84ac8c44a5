"""Matrix products. Each row of int8 activations has its own scale, so rows are independent."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgemt.engines.onnx.layout import SIGNED_STEP
from edgemt_export.model import Blocks, Matrix, Model
from edgemt_export.onnx_writer.graph import Graph


@dataclass(frozen=True, slots=True)
class Rounded:
    """uint8 `values`, [rows, width], for (values - zero) * step * largest, which is [rows, 1]."""

    values: str
    zero: str
    largest: str
    step: np.float32


def linear(graph: Graph, model: Model, name: str, inputs: str) -> str:
    """[rows, inputs] to [rows, outputs]. Applies the ReLU, where the matrix follows one."""
    matrix = model.matrices[name]
    if matrix.scales is None:
        inputs = graph.op("Relu", inputs) if model.follows_relu(name) else inputs
        graph.tap(f"input:{name}", inputs)
        if matrix.blocks:
            product = _product_in_4_bits(graph, inputs, matrix.weight, matrix.blocks)
        else:
            product = graph.op("MatMul", inputs, graph.constant(matrix.weight.T))
        return add_bias(graph, matrix, product)

    weight = graph.constant(matrix.weight.T)
    # Rows that are gathered have new neighbours, so only 7-bit inputs are safe from saturation.
    is_sparse = name in model.sparse
    rounded = round_rows(graph, inputs, model.follows_relu(name), seven_bits=is_sparse)
    values = rounded.values
    if is_sparse:
        values, weight = _without_zero_columns(graph, values, weight, matrix.weight.shape[1])
    scales = graph.constant(matrix.scales * rounded.step)
    product = graph.op(
        "MatMulIntegerToFloat", values, weight, rounded.largest, scales, rounded.zero
    )
    return add_bias(graph, matrix, product)


def add_bias(graph: Graph, matrix: Matrix, product: str) -> str:
    return product if matrix.bias is None else graph.op("Add", product, graph.constant(matrix.bias))


def round_rows(graph: Graph, inputs: str, relu: bool = False, seven_bits: bool = False) -> Rounded:
    """With `relu`, negative inputs saturate at zero, and the others get the whole range.

    A row of zeros is divided by zero. That is harmless, as its result is multiplied by zero.
    """
    largest = graph.op(
        "ReduceMax", inputs if relu else graph.op("Abs", inputs), graph.constant([1])
    )
    if relu:
        largest = graph.op("Relu", largest)
    step = np.float32(1 / 255) if relu and not seven_bits else SIGNED_STEP
    zero = graph.constant(0 if relu else 128, np.uint8)
    scaled = graph.op("Div", inputs, largest)
    values = graph.op("QuantizeLinear", scaled, graph.constant(step), zero)
    return Rounded(values, zero, largest, step)


def _product_in_4_bits(graph: Graph, inputs: str, levels: NDArray[np.int8], blocks: Blocks) -> str:
    """A lone row would get a kernel of its own, which rounds differently. So one is added."""
    outputs, width = levels.shape
    size = width // blocks.scales.shape[1]
    pairs = (levels + 8).astype(np.uint8).reshape(outputs, -1, size // 2, 2)
    packed = graph.constant(pairs[..., 0] | pairs[..., 1] << 4)
    scaled = graph.op("Mul", inputs, graph.constant(blocks.input_scales))
    padded = graph.op("Pad", scaled, graph.constant([0, 0, 1, 0]))
    shape = {"K": width, "N": outputs, "bits": 4, "block_size": size}
    scales = graph.constant(blocks.scales)
    product = graph.op("MatMulNBits", padded, packed, scales, accuracy_level=4, **shape)
    return graph.op("Slice", product, graph.constant([0]), graph.constant([-1]))


def _without_zero_columns(graph: Graph, values: str, weight: str, width: int) -> tuple[str, str]:
    """Drops the inputs that are zero in every row, with their weights. No sum changes.

    For one sentence that saves reading most of the matrix. In a large batch it breaks even.
    """
    ones = graph.op("Expand", graph.constant([1], np.uint8), graph.op("Shape", values, end=1))
    # These detours are much faster than ReduceMax over rows, and than Compress over columns.
    sums = graph.op("MatMulInteger", ones, values)
    # The first column always stays: with none, onnxruntime leaves the product unwritten.
    active = graph.op("Greater", sums, graph.constant([-1] + [0] * (width - 1), np.int32))
    kept = graph.op("Compress", graph.op("Transpose", values), active, axis=0)
    return graph.op("Transpose", kept), graph.op("Compress", weight, active, axis=0)
