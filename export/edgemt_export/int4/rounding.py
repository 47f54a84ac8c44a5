"""Rounds one matrix to 4 bits, so that its results on real inputs move as little as possible."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgemt.engines.base import Floats
from edgemt_export.model import Blocks, Matrix
from edgemt_export.quantize import relative_error

BLOCK = 32
# How much of the inputs' correlation to disbelieve, if there are as many inputs seen as columns.
_DOUBT = 0.3
# Levels that a block's largest weight may get. Beyond -8 it is clipped, to the others' gain.
_EXTREMES = (-7.0, -7.5, -8.0, -8.5, -9.0, -9.5)
_COLUMNS_AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class Rounding:
    matrix: Matrix
    # The squared error of its results, relative to their variance.
    error: float


def round_to_4_bits(matrix: Matrix, inputs: Floats) -> Rounding:
    """`inputs` is [tokens, columns]. The columns must be a multiple of BLOCK."""
    moments = _second_moments(inputs)
    # Noise is least when each column's size is shared evenly between its weights and its inputs.
    sizes = _floored(np.square(matrix.weight).mean(axis=0))
    input_scales = (sizes / moments.diagonal()) ** 0.25
    weight = matrix.weight / input_scales
    moments *= np.outer(input_scales, input_scales)

    scales = _block_scales(weight, moments.diagonal())
    levels = _round_with_feedback(weight, scales, moments)
    blocks = Blocks(scales=scales, input_scales=input_scales)
    rounded = replace(matrix, weight=levels, blocks=blocks)
    some = inputs[:: max(1, len(inputs) // 256)]
    error = relative_error(some @ _restored(levels, blocks).T, some @ matrix.weight.T)
    return Rounding(rounded, error)


def _restored(levels: NDArray[np.int8], blocks: Blocks) -> Floats:
    """The float32 values that the levels stand for."""
    values: Floats = levels * blocks.scales.repeat(BLOCK, axis=1) * blocks.input_scales
    return values


def _second_moments(inputs: Floats) -> Floats:
    """The mean product of each two columns, drawn towards independent columns of equal size."""
    tokens, columns = inputs.shape
    moments: Floats = inputs.T @ inputs / tokens
    doubt = max(_DOUBT * columns / tokens, 0.02)
    squares = _floored(moments.diagonal())
    moments[np.diag_indices(columns)] += doubt * (squares + np.median(squares))
    return moments


def _floored(squares: Floats) -> Floats:
    """A column that was silent so far may yet speak."""
    floored: Floats = np.maximum(squares, squares.mean() * np.float32(1e-4) + np.float32(1e-12))
    return floored


def _block_scales(weight: Floats, importance: Floats) -> Floats:
    """Each scale's sign turns its block's largest weight to the side that has eight levels."""
    blocks = weight.reshape(len(weight), -1, BLOCK)
    largest = np.take_along_axis(blocks, np.abs(blocks).argmax(axis=2, keepdims=True), axis=2)
    largest[np.abs(largest) < 1e-20] = 1e-20
    shares, errors = blocks / largest, []
    for extreme in _EXTREMES:
        exact = shares * extreme
        exact -= np.rint(exact).clip(-8, 7)
        squares = np.einsum("obi,obi,bi->ob", exact, exact, importance.reshape(-1, BLOCK))
        errors.append(squares / extreme**2)
    scales: Floats = largest[..., 0] / np.array(_EXTREMES, np.float32)[np.argmin(errors, axis=0)]
    return scales


def _round_with_feedback(weight: Floats, scales: Floats, moments: Floats) -> NDArray[np.int8]:
    """Rounds a column at a time, and lets the columns still to come make up for its error.

    This is GPTQ (Frantar et al., 2023) in the form of Chee et al. (2023), which needs no inverse.
    It runs from the last place to the first, and the columns that matter most are placed last.
    """
    order = np.argsort(moments.diagonal(), kind="stable")
    feedback = np.linalg.cholesky(moments[np.ix_(order, order)])
    feedback = np.ascontiguousarray((feedback / feedback.diagonal()).T, np.float32)
    columns, steps = weight.T[order], np.ascontiguousarray(scales.T)
    levels, errors = np.empty(columns.shape, np.int8), np.empty_like(columns)
    for end in range(len(order), 0, -_COLUMNS_AT_ONCE):
        first = max(0, end - _COLUMNS_AT_ONCE)
        wanted = columns[first:end] + feedback[first:end, end:] @ errors[end:]
        for place in reversed(range(first, end)):
            near, step = slice(place + 1, end), steps[order[place] // BLOCK]
            value = wanted[place - first] + feedback[place, near] @ errors[near]
            levels[order[place]] = level = np.rint(value / step).clip(-8, 7)
            errors[place] = columns[place] - level * step
    return np.ascontiguousarray(levels.T)
