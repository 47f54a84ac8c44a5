"""Batches of pairs of like length."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from edgemt_trainer.codec import Example

IGNORED = -100
# Each band of target lengths is this much longer than the one before.
_BAND = 1.12

Batch = list[Example]


@dataclass(frozen=True, slots=True, kw_only=True)
class Batcher:
    # A batch is full at this many pairs or, without that, this many tokens, padding included.
    pairs: int | None
    tokens: int
    start: int
    pad: int
    # How many target tokens are forced at inference, and so need not be learnt.
    forced: int

    def plan(self, examples: Sequence[Example]) -> list[Batch]:
        batches: list[Batch] = []
        source = target = 0
        for example in sorted(examples, key=_likeness):
            source, target = max(source, len(example.source)), max(target, len(example.target))
            room = self.pairs or self.tokens // (source + target)
            if not batches or len(batches[-1]) >= room:
                batches.append([])
                source, target = len(example.source), len(example.target)
            batches[-1].append(example)
        return batches

    def labels_in(self, batch: Batch) -> int:
        return sum(len(example.target) - self.forced for example in batch)

    def collate(self, batch: Batch) -> dict[str, torch.Tensor]:
        """The decoder's input is made here, since not every family can derive it from labels."""
        targets = [example.target for example in batch]
        labels = padded(targets, IGNORED)
        labels[:, : self.forced] = IGNORED
        return {
            "input_ids": padded([example.source for example in batch], self.pad),
            "attention_mask": padded([[1] * len(example.source) for example in batch], 0),
            "decoder_input_ids": padded([[self.start, *ids[:-1]] for ids in targets], self.pad),
            "labels": labels,
        }


def _likeness(example: Example) -> tuple[int, int]:
    """Sources run up in one band and down in the next, so that neighbours differ little."""
    band = int(math.log(len(example.target), _BAND))
    return band, len(example.source) * (-1 if band % 2 else 1)


def padded(rows: Sequence[Sequence[int]], pad: int) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[pad] * (width - len(row))] for row in rows])
