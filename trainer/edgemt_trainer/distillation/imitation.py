"""The student's loss: the teacher's choices among likely tokens, and its logits over all."""

from typing import Any

import torch
from torch import Tensor

from edgemt_trainer.training import terms
from edgemt_trainer.training.batches import IGNORED
from edgemt_trainer.training.output_loss import cross_entropy
from edgemt_trainer.training.passes import decode, encode, log_probs

_LOGIT_ERROR_WEIGHT = 0.3
_MEMORY_WEIGHT = 4.0


class Imitation(torch.nn.Module):
    """Out of training, this is the cross-entropy of the teacher's output.

    The output layer is the teacher's and stays fixed. So the full vocabulary is never needed: a
    batch's likely tokens carry the divergence, and the squared error of all logits follows from the
    states and the layer's covariance.
    """

    covariance: Tensor

    def __init__(self, model: Any, teacher: Any, trains_encoder: bool) -> None:
        """`teacher` is needed only for batches that come without its states."""
        super().__init__()
        self.model, self.teacher = model, teacher
        self._trains_encoder = trains_encoder
        weight = model.get_output_embeddings().weight.detach()
        self.register_buffer("covariance", weight.T.cov(correction=0))

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        decoder_input_ids: Tensor,
        labels: Tensor,
        memory: Tensor | None = None,
        states: Tensor | None = None,
        rivals: Tensor | None = None,
    ) -> Tensor:
        model, mask, is_real = self.model, attention_mask, labels != IGNORED
        if memory is None or states is None:
            memory = encode(self.teacher, input_ids, mask)
            states = decode(self.teacher, memory, mask, decoder_input_ids)[is_real]
        memory, states = memory.float(), states.float()
        own_memory = encode(model, input_ids, mask) if self._trains_encoder else memory
        own = decode(model, own_memory, mask, decoder_input_ids)[is_real]
        if not self.training:
            return cross_entropy(model, own, labels[is_real])

        among = None if rivals is None else self._likely(rivals, input_ids)
        loss = terms.divergence(log_probs(model, states, among), log_probs(model, own, among))
        loss = loss + _LOGIT_ERROR_WEIGHT * terms.logit_error(own, states, self.covariance)
        if self._trains_encoder:
            distances = 1 - torch.cosine_similarity(own_memory, memory, dim=-1)
            loss = loss + _MEMORY_WEIGHT * (distances * mask).sum()
        return loss

    def _likely(self, rivals: Tensor, sources: Tensor) -> Tensor:
        """A student's likeliest mistake is to copy the wrong source token."""
        vocabulary = len(self.model.get_output_embeddings().weight)
        copies = sources.flatten().clamp(max=vocabulary - 1)
        likely: Tensor = torch.cat([rivals.flatten(), copies]).unique()  # type: ignore[no-untyped-call]
        return likely
