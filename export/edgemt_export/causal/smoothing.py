"""Evens out the inputs of each matrix so that int8 suits them, without changing any result.

A language model has a few channels that are far larger than the rest, and a row's one scale must
cover them. Each channel's size is shared out between the matrix and whatever feeds it (SmoothQuant,
Xiao et al., 2023). After the gate the large channels differ from token to token, so there a
rotation spreads them over their neighbours. Together that removes four fifths of the int8 error.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from edgemt.engines.base import Floats
from edgemt_export.model import Matrix, Model, Norm

ROTATED_BLOCK = 32


def smooth(model: Model, inputs_of: Callable[[str], Floats]) -> Model:
    """`inputs_of` gives what a matrix saw of the sample text, [tokens, inputs]."""
    matrices, norms, stack = dict(model.matrices), dict(model.norms), model.stacks["decoder"]
    rotated = set()

    def widen(names: Sequence[str], pool: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """Multiplies the columns by factors, and gives those. The inputs must lose them."""
        weights = np.concatenate([matrices[name].weight for name in names])
        states, columns = pool(_sizes(inputs_of(names[0]))), pool(_sizes(weights))
        factors: Floats = np.sqrt(states / columns)
        for name in names:
            matrices[name] = replace(matrices[name], weight=matrices[name].weight * factors)
        return factors

    def by_key_head(sizes: Floats) -> Floats:
        """The query heads of a group read the same values, so they share their factors."""
        grouped = sizes.reshape(stack.key_heads, stack.group, -1)
        return np.repeat(grouped.mean(axis=1), stack.group, axis=0).ravel()

    for layer in range(stack.layers):
        attention, ffn = f"decoder.{layer}.self", f"decoder.{layer}.ffn"
        for norm, parts in {attention: ["qkv"], ffn: ["in", "linear"]}.items():
            factors = widen([f"{norm}.{part}" for part in parts])
            norms[norm] = Norm(norms[norm].gain / factors, None)
        factors = widen([f"{attention}.out"], by_key_head).reshape(stack.heads, -1)[:: stack.group]
        matrices[f"{attention}.qkv"] = _divided(matrices[f"{attention}.qkv"], factors.ravel())
        matrices[f"{ffn}.linear"] = _divided(matrices[f"{ffn}.linear"], widen([f"{ffn}.out"]))
        out = matrices[f"{ffn}.out"]
        if out.weight.shape[1] % ROTATED_BLOCK == 0:
            turned = out.weight.reshape(-1, ROTATED_BLOCK) @ rotation()
            matrices[f"{ffn}.out"] = replace(out, weight=turned.reshape(out.weight.shape))
            rotated.add(f"{ffn}.out")
    return replace(model, matrices=matrices, norms=norms, rotated=frozenset(rotated))


def rotation() -> Floats:
    """Hadamard's, which gives each channel an equal share of every other."""
    places = np.arange(ROTATED_BLOCK)
    signs = (-1.0) ** np.bitwise_count(places[:, None] & places)
    return np.asarray(signs / ROTATED_BLOCK**0.5, np.float32)


def _sizes(rows: Floats) -> Floats:
    """Of each column, with every row counting alike. One that was silent may yet speak."""
    squares = np.square(rows)
    sizes: Floats = np.sqrt((squares / (squares.mean(axis=1, keepdims=True) + 1e-30)).mean(axis=0))
    return sizes + np.float32(0.1 * np.median(sizes) + 1e-6)


def _divided(matrix: Matrix, factors: Floats) -> Matrix:
    """Divides its last outputs, one for each factor."""
    padded = np.pad(factors, (len(matrix.weight) - len(factors), 0), constant_values=1)
    bias = None if matrix.bias is None else matrix.bias / padded
    return Matrix(weight=matrix.weight / padded[:, None], bias=bias)
