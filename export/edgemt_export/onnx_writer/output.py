"""The two graphs of the output layer. Both take `states`, [rows, width].

Their `shortlisted` twins have a column for each token of the shortlist, then one for each copy.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from edgemt.engines.base import Floats
from edgemt.engines.onnx.layout import round_up
from edgemt_export.model import Matrix, Model
from edgemt_export.onnx_writer.graph import Graph
from edgemt_export.onnx_writer.linear import add_bias, round_rows
from edgemt_export.quantize import restored

# onnxruntime holds three copies of a matrix while it packs it, so large ones go in parts.
_MAX_PART_BYTES = 24 << 20
_BLOCK = 128
_MIN_SCREENED_WEIGHTS = 1 << 21


def output_graph(graph: Graph, model: Model, shortlisted: bool = False) -> None:
    """Out: `log_probs`, [rows, vocabulary]. Reads the table that the embeddings may share."""
    matrix, states = _rows(model, shortlisted), graph.input("states", "rows", model.width)
    offset, row_bytes = graph.weights.offset(matrix.weight), matrix.weight[0].nbytes
    parts = []
    for rows in _parts(matrix, _MAX_PART_BYTES):
        weight = graph.stored(matrix.weight[rows], offset + rows.start * row_bytes)
        if matrix.scales is None:
            parts.append(graph.op("Gemm", states, weight, transB=1))
        else:
            rounded = round_rows(graph, states)
            left = rounded.values, graph.constant(rounded.step), rounded.zero
            scales = matrix.scales[rows]
            right = weight, graph.constant(scales), graph.constant(np.zeros(len(scales), np.int8))
            parts.append(
                graph.op("Mul", graph.op("QGemm", *left, *right, transB=1), rounded.largest)
            )
    logits = _logits(graph, matrix, parts, shortlisted)
    graph.output("log_probs", graph.op("LogSoftmax", logits))


def worth_screening(model: Model) -> bool:
    output = model.matrices["output"]
    large = output.weight.size >= _MIN_SCREENED_WEIGHTS
    fits = model.width % _BLOCK == 0 or model.family.is_causal
    return output.scales is not None and large and fits


def screen_graph(graph: Graph, model: Model, shortlisted: bool = False) -> None:
    """Estimates the distribution from a 2-bit copy of the output matrix, which must be balanced.

    Out: `logits` and `probs`; `error`, the standard error of a row's logits; and the states as the
    int8 product sees them, `rounded` and `largest`.
    """
    matrix, states = _rows(model, shortlisted), graph.input("states", "rows", model.width)
    width = round_up(model.width, _BLOCK)
    room = width - model.width
    padded = graph.op("Pad", states, graph.constant([0, 0, 0, room])) if room else states
    # Rotated, the weights are close to normal, with no outliers. Two small rotations, within and
    # across groups of 32, mix as well as a full one and cost next to nothing.
    across, within = _rotation(width // 32), _rotation(32)
    turned = graph.op("MatMul", graph.reshape(padded, 0, -1, 32), graph.constant(within))
    turned = graph.reshape(graph.op("MatMul", graph.constant(across), turned), 0, -1)
    # The kernel's levels are -2 to 1. With inputs that sum to zero they act as -1.5 to 1.5.
    turned = graph.op("Sub", turned, graph.op("ReduceMean", turned, graph.constant([1])))

    parts, variances = [], []
    for rows in _parts(matrix, _MAX_PART_BYTES // 4):
        weight = restored(Matrix(weight=matrix.weight[rows], scales=_scales(matrix)[rows]))
        weight = np.pad(weight, [(0, 0), (0, room)])
        weight = across @ (weight.reshape(-1, 32) @ within).reshape(len(weight), -1, 32)
        packed, scales, variance = _round_to_2_bits(weight.reshape(len(weight), -1))
        variances.append(variance)
        constants = graph.constant(packed), graph.constant(scales.repeat(width // _BLOCK))
        shape = {"K": width, "N": len(packed), "bits": 2, "block_size": _BLOCK}
        parts.append(graph.op("MatMulNBits", turned, *constants, accuracy_level=4, **shape))
    logits = _logits(graph, matrix, parts, shortlisted)

    length = graph.op("ReduceL2", states, graph.constant([1]), keepdims=0)
    error = graph.constant(np.sqrt(np.concatenate(variances).mean()), np.float32)
    rounded = round_rows(graph, states)
    widened = graph.op("Cast", rounded.values, to=TensorProto.INT32)
    outputs = {
        "logits": logits,
        "probs": graph.op("Softmax", logits),
        "error": graph.op("Mul", length, error),
        "rounded": graph.op("Sub", widened, graph.constant(128, np.int32)),
        "largest": rounded.largest,
    }
    for name, value in outputs.items():
        graph.output(name, value)


def _parts(matrix: Matrix, most_bytes: int) -> list[slice]:
    at_once = most_bytes // matrix.weight[0].nbytes
    return [slice(first, first + at_once) for first in range(0, len(matrix.weight), at_once)]


def _rows(model: Model, shortlisted: bool) -> Matrix:
    matrix, rows = model.matrices["output"], list(model.shortlist)
    if not shortlisted:
        return matrix
    bias = None if matrix.bias is None else matrix.bias[rows]
    return replace(matrix, weight=matrix.weight[rows], scales=_scales(matrix)[rows], bias=bias)


def _logits(graph: Graph, matrix: Matrix, parts: list[str], with_copies: bool) -> str:
    joined = graph.op("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]
    logits = add_bias(graph, matrix, joined)
    if with_copies:
        return graph.op("Concat", logits, _copy_logits(graph, matrix.weight.shape[1]), axis=1)
    return logits


def _copy_logits(graph: Graph, width: int) -> str:
    """Of each sentence's own `copies`: int8 rows, held in float32, whose sums are still exact."""
    copies = graph.input("copies", "sentences", "slots", width)
    scales, biases = (
        graph.input(name, "sentences", 1, "slots") for name in ("copy_scales", "copy_biases")
    )
    rounded, sentences = round_rows(graph, "states"), graph.op("Shape", copies, end=1)

    def by_sentence(value: str, columns: int) -> str:
        shape = graph.op("Concat", sentences, graph.constant([-1, columns]), axis=0)
        return graph.op("Reshape", value, shape)

    levels = graph.op(
        "DequantizeLinear", rounded.values, graph.constant(1, np.float32), rounded.zero
    )
    sums = graph.op("FusedMatMul", by_sentence(levels, width), copies, transB=1)
    logits = graph.op("Mul", graph.op("Mul", sums, scales), by_sentence(rounded.largest, 1))
    return graph.op("Flatten", graph.op("Add", logits, biases), axis=2)


def _scales(matrix: Matrix) -> Floats:
    assert matrix.scales is not None
    return matrix.scales


def _rotation(size: int) -> Floats:
    normal = np.random.default_rng(size).standard_normal((size, size))
    return np.linalg.qr(normal)[0].astype(np.float32)


def _round_to_2_bits(weight: Floats) -> tuple[NDArray[np.uint8], Floats, Floats]:
    """Packed blocks, and each row's scale and variance of error."""
    squares = np.square(weight).mean(axis=1)
    # For normal values the best step is one standard deviation.
    levels = np.floor(weight / (np.sqrt(squares)[:, None] + np.float32(1e-20))).clip(-2, 1)
    centred = levels + np.float32(0.5)
    # This scale keeps a row's product with itself, so a likely token's logit does not shrink.
    scales = squares / ((weight * centred).mean(axis=1) + np.float32(1e-20))
    variances = np.square(centred * scales[:, None] - weight).mean(axis=1)
    fours = (levels + 2).astype(np.uint8).reshape(len(weight), -1, _BLOCK // 4, 4)
    packed = np.bitwise_or.reduce(fours << np.arange(0, 8, 2, dtype=np.uint8), axis=-1)
    return packed, scales, variances
