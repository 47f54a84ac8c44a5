"""Mixes of 4-bit and int8 matrices, for the self-check to try."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from edgemt.engines.base import Floats
from edgemt_export.int4.rounding import BLOCK, round_to_4_bits
from edgemt_export.model import Model

# The shares of the matrices that are tried in 4 bits.
_SHARES = (1, 15 / 16, 7 / 8, 3 / 4, 1 / 2, 1 / 4)


def mixes(exact: Model, int8: Model, inputs: Iterable[tuple[str, Floats]]) -> Iterator[Model]:
    """`int8`, with the matrices in 4 bits whose error is within an ever tighter budget."""
    roundings = {
        name: round_to_4_bits(exact.matrices[name], seen)
        for name, seen in inputs
        if int8.matrices[name].scales is not None and seen.shape[1] % BLOCK == 0
    }
    ranked = sorted(roundings, key=lambda name: roundings[name].error)
    for count in sorted({int(share * len(ranked)) for share in _SHARES} - {0}, reverse=True):
        chosen = {name: roundings[name].matrix for name in ranked[:count]}
        yield replace(int8, matrices={**int8.matrices, **chosen})
