"""The parts of a model's forward pass, so that a loss can stop at any of them."""

from typing import Any

import torch
from torch import Tensor


def encode(model: Any, ids: Tensor, mask: Tensor) -> Tensor:
    memory: Tensor = model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
    return memory


def decode(model: Any, memory: Tensor, mask: Tensor, ids: Tensor) -> Tensor:
    """The states that the output layer reads, [sentences, tokens, width]."""
    states: Tensor = model.get_decoder()(
        input_ids=ids, encoder_hidden_states=memory, encoder_attention_mask=mask, use_cache=False
    ).last_hidden_state
    if model.config.model_type == "t5" and model.config.scale_decoder_outputs:
        states = states * model.config.d_model**-0.5
    return states


def log_probs(model: Any, states: Tensor, among: Tensor | None = None) -> Tensor:
    """Of the next token, as if the vocabulary held only the ids `among`."""
    rows = slice(None) if among is None else among
    weight, bias = model.get_output_embeddings().weight, getattr(model, "final_logits_bias", None)
    logits = torch.nn.functional.linear(
        states, weight[rows], None if bias is None else bias[0, rows]
    )
    return logits.float().log_softmax(-1)
