"""The keys and values of the tokens decoded so far.

Each sentence has one cache for all its beams. New tokens take the next free slots, and a mask
shows each beam its own ancestors, so beams change parents without anything being copied.
"""

import math

import numpy as np
from numpy.typing import NDArray

from edgemt.engines.base import Floats, Ids
from edgemt.engines.onnx.layout import LANES, round_up
from edgemt.engines.onnx.network import Network

_HIDDEN = np.float32(-np.inf)
# Attention reads every slot, used or not, so room is made for only a few steps at a time.
_STEPS_AHEAD = 12
_BEAM_STEPS_AHEAD = 6


class Cache:
    """Starts with the tokens of one run, which begin at `first_slot` and see what `mask` shows."""

    def __init__(self, arrays: list[Floats], mask: Floats, first_slot: Ids) -> None:
        sentences, tokens, slots = mask.shape
        self.arrays, self.mask = arrays, mask
        # Where each sentence's latest tokens go.
        self.first_slot = first_slot
        # Of each slot and of the latest tokens, where all sentences began with as many.
        self.positions = np.tile(np.arange(slots), (sentences, 1))
        self.position = int(first_slot.max()) + tokens - 1
        self._latest = tokens
        self._free = slots - self.position - 1
        self._rows = np.arange(sentences)
        self._spare: Floats = np.empty(0, np.float32)

    @classmethod
    def for_forced(cls, network: Network, sentences: int, forced: int) -> "Cache":
        """With room for `forced` tokens in each sentence, each seeing those before it."""
        slots = np.arange(round_up(forced + _STEPS_AHEAD, LANES))
        mask = np.tile(as_mask(slots > slots[:forced, None]), (sentences, 1, 1))
        return cls(network.empty_arrays(sentences, len(slots)), mask, np.zeros(sentences, np.int64))

    def extend(self, beams: int, parents: Ids | None) -> bool:
        """Gives each beam a slot at the next position. Says whether any array was replaced."""
        mask = self.mask
        if self._latest > 1 and not self.first_slot.any():  # The forced run ends as one beam.
            self.mask = mask[:, -1:].copy()
        if parents is not None:
            inherited = self.mask[self._rows[:, None], parents]
            if inherited.shape == self.mask.shape:
                self.mask[...] = inherited
            else:
                self.mask = inherited
        self.first_slot += self._latest
        if self._free < beams:
            self._make_room(beams)
        self.position += 1
        self._latest, self._free = beams, self._free - beams
        for beam in range(beams):
            slots = self.first_slot + beam
            self.mask[self._rows, beam, slots] = 0
            self.positions[self._rows, slots] = self.position
        return self.mask is not mask

    def keep(self, rows: Ids) -> None:
        self.arrays = keep_rows(self.arrays, rows)
        self.positions, self.mask = self.positions[rows], self.mask[rows]
        self.first_slot, self._rows = self.first_slot[rows], self._rows[: len(rows)]

    def _make_room(self, beams: int) -> None:
        """Moves to larger arrays, leaving behind the tokens that no beam descends from."""
        alive = (self.mask == 0).any(axis=1)
        self.first_slot = alive.sum(axis=1)
        used = int(self.first_slot.max())
        ahead = _STEPS_AHEAD if beams == 1 else _BEAM_STEPS_AHEAD * beams
        slots = round_up(used + max(ahead, used // 8), LANES)
        self._free = slots - used
        order = np.argsort(~alive, axis=1, kind="stable")[:, :used]
        rows, room = self._rows[:, None], (0, self._free)
        self.positions = np.pad(self.positions[rows, order], [(0, 0), room])
        kept = np.take_along_axis(self.mask, order[:, None], axis=2)
        self.mask = np.pad(kept, [(0, 0), (0, 0), room], constant_values=_HIDDEN)
        for index, old in enumerate(self.arrays):
            self.arrays[index] = new = self._recycled((*old.shape[:2], slots, old.shape[3]), old)
            new[:, :, used:] = 0
            new[:, :, :used] = (
                old[:, :, :used] if beams == 1 else old[rows, :, order].swapaxes(1, 2)
            )

    def _recycled(self, shape: tuple[int, ...], outgoing: Floats) -> Floats:
        """Fresh memory costs a page fault every 4 KB, so each array moves into the last one's."""
        size = math.prod(shape)
        buffer = self._spare if self._spare.size >= size else np.empty(2 * size, np.float32)
        base = outgoing.base  # One with more axes than its view holds the other arrays too.
        self._spare = np.ravel(outgoing if base is None or base.ndim > outgoing.ndim else base)
        return buffer[:size].reshape(shape)


def keep_rows(arrays: list[Floats], rows: Ids) -> list[Floats]:
    """Moves `rows` to the front of each array, in place. A row moves only to a freed place."""
    moves = [(place, row) for place, row in enumerate(rows.tolist()) if place != row]
    for array in arrays:
        for place, row in moves:
            array[place] = array[row]
    return [array[: len(rows)] for array in arrays]


def as_mask(hidden: NDArray[np.bool_]) -> Floats:
    return np.where(hidden, _HIDDEN, np.float32(0))
