"""The loss. The output layer sees only real tokens, and a few of them at a time."""

from typing import Any

import torch
from torch import Tensor

from edgemt_trainer.training.batches import IGNORED

# Small enough for the allocator to reuse on a CPU, and large enough to fill a GPU.
_CHUNK_LOGITS = {"cpu": 4_000_000, "cuda": 100_000_000}
_MIN_CHUNK_ROWS = 128


class Objective(torch.nn.Module):
    """Gives a batch's summed loss. Every term belongs in `forward`, which accelerate wraps."""

    def __init__(self, model: Any, label_smoothing: float) -> None:
        super().__init__()
        self.model = model
        self._label_smoothing = label_smoothing

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, decoder_input_ids: Tensor, labels: Tensor
    ) -> Tensor:
        model = self.model
        memory = model.get_encoder()(input_ids=input_ids, attention_mask=attention_mask)
        states = model.get_decoder()(
            input_ids=decoder_input_ids,
            encoder_hidden_states=memory.last_hidden_state,
            encoder_attention_mask=attention_mask,
            use_cache=False,
        ).last_hidden_state
        is_real = labels != IGNORED
        states = states[is_real]
        if model.config.model_type == "t5" and model.config.scale_decoder_outputs:
            states = states * model.config.d_model**-0.5
        weight = model.get_output_embeddings().weight
        loss: Tensor = _OutputLoss.apply(  # type: ignore[no-untyped-call]
            states,
            weight if torch.is_grad_enabled() else weight.detach(),
            getattr(model, "final_logits_bias", None),
            labels[is_real],
            self._label_smoothing if self.training else 0.0,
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
