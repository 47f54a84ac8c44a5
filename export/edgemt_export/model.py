"""The neutral form of a checkpoint, which both writers read.

Matrices and norms have names such as `decoder.3.cross.query`:

    {stack}.embedding, output
    {stack}.{layer}.self.qkv, .self.out            query, key and value in one matrix
    decoder.{layer}.cross.query, .cross.memory, .cross.out
    {stack}.{layer}.ffn.in, .ffn.linear, .ffn.out  `linear` only where the block is gated
    {stack}.{layer}.self, .cross, .ffn             norms, as are {stack}.embedding and .final

Constant factors are folded in: attention's into the queries, the logits' into the last norm.
A decoder-only model has no encoder and no `cross`, and its graph scales attention itself.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from edgemt.engines.base import Floats
from edgemt_export.families import Family

Activation = Literal["relu", "gelu", "gelu_tanh", "swish"]


def is_table(name: str) -> bool:
    """Whether the matrix has a row for each token."""
    return name == "output" or name.endswith(".embedding")


@dataclass(frozen=True, slots=True, kw_only=True)
class Blocks:
    """What turns 4-bit levels, -8 to 7, back into weights: the product of these two."""

    # [outputs, blocks], each for a run of neighbouring inputs.
    scales: Floats
    # [inputs]
    input_scales: Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class Matrix:
    """[outputs, inputs]: float32, int8 with `scales` per output, or 4-bit levels with `blocks`.

    Tied ones share `weight`.
    """

    weight: NDArray[Any]
    scales: Floats | None = None
    bias: Floats | None = None
    blocks: Blocks | None = None


def joined(matrices: Sequence[Matrix]) -> Matrix:
    """One matrix with the outputs of all."""
    biases = [matrix.bias for matrix in matrices if matrix.bias is not None]
    return Matrix(
        weight=np.concatenate([matrix.weight for matrix in matrices]),
        bias=np.concatenate(biases) if biases else None,
    )


@dataclass(frozen=True, slots=True)
class Norm:
    gain: Floats
    bias: Floats | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Stack:
    layers: int
    heads: int
    head_width: int
    # [positions, width] added to the embeddings, [buckets, heads] added to attention, or
    # [positions, head width / 2] rotary angles.
    positions: Floats
    # How many query heads share each head of keys and values.
    group: int = 1

    @property
    def key_heads(self) -> int:
        return self.heads // self.group


@dataclass(frozen=True, slots=True, kw_only=True)
class Model:
    family: Family
    stacks: Mapping[str, Stack]
    matrices: Mapping[str, Matrix]
    norms: Mapping[str, Norm]
    activation: Activation
    embedding_scale: float
    norm_epsilon: float
    max_distance: int
    # The decoder layer whose attention best shows which source token is being translated.
    alignment_layer: int = 0
    # For a decoder-only model, the heads that show it best, each with its layer.
    alignment_heads: Sequence[tuple[int, int]] = ()
    # By stack: a gain and a bias that turn the rows of its table into its embeddings.
    table_affines: Mapping[str, Norm] = field(default_factory=dict)
    # Decoder matrices whose inputs are nearly all zero.
    sparse: frozenset[str] = frozenset()
    # Matrices that expect their inputs rotated, in blocks.
    rotated: frozenset[str] = frozenset()
    # What balancing has multiplied the decoder's last norm by.
    state_factors: Floats | None = None
    # All the tokens that the model writes without having them in its source. Empty if unknown.
    shortlist: Sequence[int] = ()

    @property
    def width(self) -> int:
        return int(self.matrices["output"].weight.shape[1])

    def follows_relu(self, name: str) -> bool:
        """Whether the matrix's inputs are never negative."""
        gated = name.replace(".out", ".linear") in self.matrices
        return self.activation == "relu" and name.endswith("ffn.out") and not gated
