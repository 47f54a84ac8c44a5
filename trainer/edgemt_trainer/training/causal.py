"""What training a decoder-only model needs of its own: batches, the loss, and a soft prompt."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from edgemt_trainer.training.batches import IGNORED, Batch, Batcher, padded
from edgemt_trainer.training.output_loss import cross_entropy


class CausalBatcher(Batcher):
    def collate(self, batch: Batch) -> dict[str, Tensor]:
        """Each prompt runs on into its answer. No token sees the padding, which comes after it."""
        rows = [[*example.source, *example.target[:-1]] for example in batch]
        labels = [[*[IGNORED] * (len(example.source) - 1), *example.target] for example in batch]
        return {"input_ids": padded(rows, self.pad), "labels": padded(labels, IGNORED)}


class CausalObjective(torch.nn.Module):
    """Gives the summed cross-entropy of a batch's answers."""

    def __init__(self, model: Any, label_smoothing: float = 0.0) -> None:
        super().__init__()
        self.model = model
        self._label_smoothing = label_smoothing

    def forward(self, input_ids: Tensor, labels: Tensor) -> Tensor:
        states = self.model.get_decoder()(input_ids=input_ids, use_cache=False).last_hidden_state
        is_real, smoothing = labels != IGNORED, self._label_smoothing if self.training else 0.0
        return cross_entropy(self.model, states[is_real], labels[is_real], smoothing)


class SoftPrompt(torch.nn.Module):
    """An embedding layer with vectors of its own for marked ids. They start as the plain ones.

    `tag` gives each token's marked id. Elsewhere in a text the same tokens stay as they were.
    """

    marked: Tensor

    def __init__(self, layer: torch.nn.Module, tag: Mapping[int, int]) -> None:
        super().__init__()
        self.layer, self.ids = layer, list(tag)
        self.register_buffer("marked", torch.tensor(list(tag.values())))
        self.vectors = torch.nn.Parameter(layer(torch.tensor(self.ids)).detach())

    def forward(self, ids: Tensor) -> Tensor:
        is_marked, places = (ids[..., None] == self.marked).max(-1)
        plain = self.layer(ids.masked_fill(is_marked, 0))
        return torch.where(is_marked[..., None], self.vectors[places], plain)
