"""A batch's loss: cross-entropy on its real tokens, and any further terms."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from edgemt_trainer.training import terms
from edgemt_trainer.training.batches import IGNORED
from edgemt_trainer.training.output_loss import cross_entropy
from edgemt_trainer.training.passes import decode, encode, log_probs


class Objective(torch.nn.Module):
    """Gives a batch's summed loss. Every term belongs in `forward`, which accelerate wraps.

    `weights` names the further terms. They and the smoothing count only in training.
    """

    def __init__(
        self,
        model: Any,
        label_smoothing: float = 0.0,
        weights: Mapping[str, float] | None = None,
        teacher: Any = None,
    ) -> None:
        super().__init__()
        self.model = model
        self.teacher = teacher
        self._label_smoothing = label_smoothing
        self._weights = weights or {}

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, decoder_input_ids: Tensor, labels: Tensor
    ) -> Tensor:
        weights = self._weights if self.training else {}
        passes = 2 if "r-drop" in weights else 1
        source, mask, target, wanted = (
            ids.repeat(passes, 1) for ids in (input_ids, attention_mask, decoder_input_ids, labels)
        )
        is_real = wanted != IGNORED
        memory = encode(self.model, source, mask)
        states = decode(self.model, memory, mask, target)[is_real]
        smoothing = self._label_smoothing if self.training else 0.0
        loss = cross_entropy(self.model, states, wanted[is_real], smoothing)

        if "r-drop" in weights or "logits" in weights:
            own = log_probs(self.model, states)
        if "r-drop" in weights:
            loss = loss + weights["r-drop"] * terms.symmetric_divergence(*own.chunk(2))
        if "align" in weights or "logits" in weights:
            taught_memory = encode(self.teacher, input_ids, attention_mask)
        if "align" in weights:
            distance = terms.pooled_distance(memory, taught_memory.repeat(passes, 1, 1), mask)
            loss = loss + weights["align"] * distance * len(states)
        if "logits" in weights:
            taught = decode(self.teacher, taught_memory, attention_mask, decoder_input_ids)
            taught = log_probs(self.teacher, taught[labels != IGNORED]).repeat(passes, 1)
            loss = loss + weights["logits"] * terms.divergence(taught, own)
        return loss / passes
