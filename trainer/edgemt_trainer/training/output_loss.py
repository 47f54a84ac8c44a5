"""Cross-entropy at the output layer, a few tokens at a time."""

from typing import Any

import torch
from torch import Tensor

# Small enough for the allocator to reuse on a CPU, and large enough to fill a GPU.
_CHUNK_LOGITS = {"cpu": 4_000_000, "cuda": 100_000_000}
_MIN_CHUNK_ROWS = 128


def cross_entropy(model: Any, states: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    """Summed over the rows of `states`."""
    weight = model.get_output_embeddings().weight
    loss: Tensor = _OutputLoss.apply(  # type: ignore[no-untyped-call]
        states,
        weight if torch.is_grad_enabled() else weight.detach(),
        getattr(model, "final_logits_bias", None),
        labels,
        smoothing,
    )
    return loss


class _OutputLoss(torch.autograd.Function):
    """Cross-entropy of `states @ weight.T + bias`.

    Each chunk's gradient, softmax minus the smoothed labels, is taken while its logits are at hand.
    So no logits are kept for the backward pass, and none are computed twice.
    """

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, bias: Tensor | None, labels: Tensor, spread: float
    ) -> Tensor:
        kind, vocabulary = states.device.type, len(weight)
        is_mixed = torch.is_autocast_enabled(kind)
        matrix = weight.to(torch.get_autocast_dtype(kind)) if is_mixed else weight
        states_need, weight_needs = ctx.needs_input_grad[:2]
        by_states = torch.empty_like(states) if states_need else None
        by_weight = torch.zeros_like(weight) if weight_needs else None
        loss = weight.new_zeros(())
        chunks = -(-len(states) // max(_MIN_CHUNK_ROWS, _CHUNK_LOGITS[kind] // vocabulary))
        for rows in torch.arange(len(states), device=states.device).chunk(chunks):
            chunk, wanted = states[rows], labels[rows, None]
            log_probs = (chunk @ matrix.T).float()
            if bias is not None:
                log_probs += bias
            torch.log_softmax(log_probs, 1, out=log_probs)
            loss -= (1 - spread) * log_probs.gather(1, wanted).sum()
            if spread:
                loss -= spread * log_probs.mean(1).sum()
            if not (states_need or weight_needs):
                continue
            slope = log_probs.exp_()
            slope.scatter_(1, wanted, slope.gather(1, wanted) - (1 - spread))
            if spread:
                slope -= spread / vocabulary
            if by_states is not None:
                by_states[rows] = (slope @ matrix).to(states.dtype)
            if by_weight is not None and is_mixed:
                by_weight += slope.T @ chunk
            elif by_weight is not None:
                by_weight.addmm_(slope.T, chunk)
            del log_probs, slope  # So that the next chunk gets their memory.
        ctx.gradients = by_states, by_weight
        return loss

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None
        scaled = (None if part is None else part.mul_(outer[0]) for part in gradients)
        return *scaled, None, None, None
