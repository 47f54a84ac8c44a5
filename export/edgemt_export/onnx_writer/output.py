"""The two graphs of the output layer. Both take `states`, [rows, width]."""

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from edgemt.engines.base import Floats
from edgemt_export.model import Model
from edgemt_export.onnx_writer.graph import Graph
from edgemt_export.onnx_writer.linear import add_bias, round_rows
from edgemt_export.quantize import restored

# onnxruntime holds three copies of a matrix while it packs it, so large ones go in parts.
_MAX_PART_BYTES = 24 << 20
_BLOCK = 128
_MIN_SCREENED_WEIGHTS = 1 << 21
# Tokens within this many standard errors of the screen's best are looked at again.
_MARGIN = 5.0


def output_graph(graph: Graph, model: Model) -> None:
    """Out: `log_probs`, [rows, vocabulary]. Reads the table that the embeddings may share."""
    matrix, states = model.matrices["output"], graph.input("states")
    offset, row_bytes = graph.weights.offset(matrix.weight), matrix.weight[0].nbytes
    at_once = _MAX_PART_BYTES // row_bytes
    parts = []
    for first in range(0, len(matrix.weight), at_once):
        rows = slice(first, first + at_once)
        weight = graph.stored(matrix.weight[rows], offset + first * row_bytes)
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
    logits = graph.op("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]
    graph.output("log_probs", graph.op("LogSoftmax", add_bias(graph, matrix, logits)))


def worth_screening(model: Model) -> bool:
    output = model.matrices["output"]
    large = output.weight.size >= _MIN_SCREENED_WEIGHTS
    return output.scales is not None and large and model.width % _BLOCK == 0


def screen_graph(graph: Graph, model: Model) -> None:
    """Estimates the distribution from a 4-bit copy of the output matrix.

    Out: `probs`; `closeness`, the share of the best probability above which a token may be the
    true best; and the states as the int8 product sees them, `rounded` and `largest`.
    """
    matrix, states = model.matrices["output"], graph.input("states")
    # Without its mean row, with equal columns and rotated, the matrix has no outliers to round.
    weight = restored(matrix)
    weight -= weight.mean(axis=0)
    spread = weight.std(axis=0) + np.float32(1e-20)
    across, within = _rotation(model.width // 32), _rotation(32)
    weight /= spread
    weight = across @ (weight.reshape(-1, 32) @ within).reshape(len(weight), -1, 32)
    packed, scales, error = _round_to_4_bits(weight.reshape(len(weight), -1, _BLOCK))

    scaled = graph.op("Mul", states, graph.constant(spread))
    turned = graph.op("MatMul", graph.reshape(scaled, 0, -1, 32), graph.constant(within))
    turned = graph.reshape(graph.op("MatMul", graph.constant(across), turned), 0, -1)
    logits = graph.op(
        "MatMulNBits",
        *(turned, graph.constant(packed), graph.constant(scales)),
        K=model.width,
        N=len(packed),
        bits=4,
        block_size=_BLOCK,
        accuracy_level=4,
    )
    length = graph.op("ReduceL2", scaled, graph.constant([1]), keepdims=0)
    margin = graph.op("Mul", length, graph.constant(-_MARGIN * error, np.float32))
    rounded = round_rows(graph, states)
    centred = graph.op("Cast", rounded.values, to=TensorProto.INT32)
    outputs = {
        "probs": graph.op("Softmax", add_bias(graph, matrix, logits)),
        "closeness": graph.op("Exp", margin),
        "rounded": graph.op("Sub", centred, graph.constant(128, np.int32)),
        "largest": rounded.largest,
    }
    for name, value in outputs.items():
        graph.output(name, value)


def _rotation(size: int) -> Floats:
    normal = np.random.default_rng(size).standard_normal((size, size))
    return np.linalg.qr(normal)[0].astype(np.float32)


def _round_to_4_bits(blocks: Floats) -> tuple[NDArray[np.uint8], Floats, float]:
    """Packed values, a scale per block, and the standard error of one weight."""
    # The values are close to normal, and for those this step gives the least error.
    scales = np.sqrt(np.einsum("vbk,vbk->vb", blocks, blocks) / _BLOCK) * np.float32(0.34) + 1e-20
    blocks /= scales[..., None]
    levels = np.rint(blocks).clip(-8, 7).astype(np.int8)
    blocks -= levels
    squares = np.einsum("vbk,vbk->vb", blocks, blocks) / _BLOCK * np.square(scales)
    unsigned = (levels + 8).view(np.uint8)
    packed = (unsigned[..., ::2] | unsigned[..., 1::2] << 4).astype(np.uint8, copy=False)
    return packed, scales, float(np.sqrt(squares.mean()))
