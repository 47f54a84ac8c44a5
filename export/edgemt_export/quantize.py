"""Rounds a Model's matrices to int8, so that every processor computes the same sums."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from edgemt.engines.base import Floats
from edgemt_export.model import Matrix, Model

_ROWS_AT_ONCE = 4096


def quantize(model: Model, keep: Collection[str] = ()) -> Model:
    """Every matrix but those named in `keep` becomes int8. Tied matrices stay tied."""
    rounded: dict[int, Matrix] = {}
    matrices = dict(model.matrices)
    for name, matrix in model.matrices.items():
        if name not in keep:
            if id(matrix.weight) not in rounded:
                rounded[id(matrix.weight)] = round_matrix(matrix.weight, name not in model.sparse)
            matrices[name] = replace(rounded[id(matrix.weight)], bias=matrix.bias)
    return replace(model, matrices=matrices)


def round_matrix(weight: Floats, bound_pairs: bool = True) -> Matrix:
    """One scale per output row.

    x86 without VNNI adds two neighbouring products in 16 bits, and saturates. With inputs up to
    255 that cannot happen while neighbours sum to at most 128, which `bound_pairs` ensures. It
    costs far less than the usual remedy of 7-bit weights, as large neighbours are rare.
    """
    rounded = np.empty(weight.shape, np.int8)
    scales = np.empty(len(weight), np.float32)
    for first in range(0, len(weight), _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE)
        rows = weight[part]
        largest = np.abs(rows).max(axis=1)
        if bound_pairs:  # 127 before rounding is at most 128 after it.
            pairs = rows[:, :-1:2] + rows[:, 1::2]
            largest = np.maximum(largest, np.abs(pairs).max(axis=1))
        scales[part] = np.maximum(largest / 127, 1e-20)
        rounded[part] = np.rint(rows / scales[part, None])
    return Matrix(weight=rounded, scales=scales)


def restored(matrix: Matrix) -> Floats:
    """The float32 values that an int8 matrix stands for."""
    assert matrix.scales is not None
    values: Floats = matrix.weight * matrix.scales[:, None]
    return values


def rounding_error(weight: Floats, inputs: Floats | None) -> float:
    """How far int8 moves each result, relative to how much that result varies.

    Without `inputs` the matrix is an embedding table, and its rows are the results.
    """
    exact = weight = weight[:_ROWS_AT_ONCE]
    rough = restored(round_matrix(weight))
    if inputs is not None:
        exact = inputs @ weight.T
        rough = restored(round_matrix(inputs, bound_pairs=False)) @ rough.T
    return relative_error(rough, exact)


def relative_error(rough: Floats, exact: Floats) -> float:
    """Each column's squared error as a share of its variance, averaged over the columns."""
    return float(np.mean(np.square(rough - exact).mean(axis=0) / (exact.var(axis=0) + 1e-20)))
