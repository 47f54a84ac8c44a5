"""IndicTrans2 in torch, out of mBART's parts, under the original's tensor names.

Importing this module lets transformers' Auto classes load it, without the checkpoint's own code.
"""

# mypy: disable-error-code="no-untyped-call"

from typing import Any

import torch
import transformers
from transformers.models.mbart import modeling_mbart as mbart

from edgemt_export.indic.config import in_bart_terms
from edgemt_export.positions import sinusoid

_FIRST_POSITION = 2
# The kernels of the machine that saved it, and a copy that would overrule `encoder_layers`.
_LEFTOVERS = ("attn_implementation", "num_hidden_layers")


class IndicTransConfig(transformers.MBartConfig):
    model_type = "IndicTrans"
    has_no_defaults_at_init = True

    def __init__(self, **stored: Any) -> None:
        config = in_bart_terms(stored, "This checkpoint")
        # To transformers, the vocabulary is the one that the model writes.
        config["vocab_size"] = config["decoder_vocab_size"]
        config["tie_word_embeddings"] = config["share_decoder_input_output_embed"]
        for key in _LEFTOVERS:
            config.pop(key, None)
        config.setdefault("forced_eos_token_id", None)
        super().__init__(**config)


class _Sinusoid(torch.nn.Module):
    """Takes the place of learned positions. The table is no weight, so it is never saved."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self._table = torch.from_numpy(sinusoid(_FIRST_POSITION, count, width, fairseq=True))

    def forward(self, tokens: torch.Tensor, seen: int = 0, **_: Any) -> torch.Tensor:
        self._table = self._table.to(tokens.device)
        return self._table[seen : seen + tokens.shape[1]]


class _Stacks(mbart.MBartModel):
    """With an embedding for each stack, and no shared one."""

    _tied_weights_keys = {}  # noqa: RUF012

    def __init__(self, config: Any) -> None:
        mbart.MBartPreTrainedModel.__init__(self, config)
        self.encoder, self.decoder = mbart.MBartEncoder(config), mbart.MBartDecoder(config)
        self.encoder.embed_tokens = mbart.MBartScaledWordEmbedding(
            config.encoder_vocab_size,
            config.d_model,
            config.pad_token_id,
            self.decoder.embed_tokens.embed_scale,
        )
        stack: Any
        for stack in (self.encoder, self.decoder):
            stack.embed_positions = _Sinusoid(config.max_position_embeddings, config.d_model)
            if not config.layernorm_embedding:
                stack.layernorm_embedding = torch.nn.Identity()
        self.post_init()

    def get_input_embeddings(self) -> torch.nn.Module:
        return self.encoder.embed_tokens


class IndicTransForConditionalGeneration(mbart.MBartForConditionalGeneration):
    config: IndicTransConfig
    _tied_weights_keys = {"lm_head.weight": "model.decoder.embed_tokens.weight"}  # noqa: RUF012

    def __init__(self, config: IndicTransConfig) -> None:
        mbart.MBartPreTrainedModel.__init__(self, config)
        self.model = _Stacks(config)
        self.lm_head = torch.nn.Linear(config.d_model, config.vocab_size, bias=False)
        # mBART's forward pass adds this. It stays zero, and out of the saved tensors.
        self.register_buffer("final_logits_bias", torch.zeros(1, config.vocab_size), False)
        self.post_init()


transformers.AutoConfig.register(IndicTransConfig.model_type, IndicTransConfig)
transformers.AutoModelForSeq2SeqLM.register(IndicTransConfig, IndicTransForConditionalGeneration)
