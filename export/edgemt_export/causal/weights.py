"""Turns the tensors of a Llama or Qwen2 checkpoint into a Model."""

import numpy as np

from edgemt.engines.base import Floats
from edgemt_export.causal.rotary import rotary_angles
from edgemt_export.causal.tokenizer import context_length
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.checkpoints.tensors import refuse_leftovers, take
from edgemt_export.errors import ExportError
from edgemt_export.model import Matrix, Model, Norm, Stack, joined


def read_causal_model(checkpoint: Checkpoint, tensors: dict[str, Floats]) -> Model:
    """Takes tensors out of `tensors` as it places them."""
    config, names, origin = checkpoint.config, checkpoint.family.names, checkpoint.origin
    if config.get("hidden_act", "silu") not in ("silu", "swish"):
        raise ExportError(
            f"{origin} uses the activation {config['hidden_act']!r}. "
            f"edgemt exports decoder-only models with 'silu'."
        )
    width, hidden = config["hidden_size"], config["intermediate_size"]
    stack = _stack(checkpoint)
    inner, shared = stack.heads * stack.head_width, stack.key_heads * stack.head_width

    def matrix(name: str, *shape: int) -> Matrix:
        has_bias = f"{name}.bias" in tensors
        bias = take(tensors, origin, f"{name}.bias", shape[0]) if has_bias else None
        return Matrix(weight=take(tensors, origin, f"{name}.weight", *shape), bias=bias)

    def norm(name: str) -> Norm:
        return Norm(take(tensors, origin, f"{name}.weight", width), None)

    table = output = matrix(names.shared, config["vocab_size"], width)
    if "lm_head.weight" in tensors or not config.get("tie_word_embeddings"):
        own = matrix("lm_head", config["vocab_size"], width)
        output = table if np.array_equal(own.weight, table.weight) else own
    matrices = {"decoder.embedding": table, "output": output}
    norms = {"decoder.final": norm(names.final_norm)}
    (*inward, outward), (_, gated, out) = names.attention, names.feed_forward
    assert gated
    for layer in range(stack.layers):
        name = f"decoder.{layer}"
        for block, (_, stored) in names.blocks.items():
            norms[f"{name}.{block}"] = norm(stored.format(layer=layer))
        attention, ffn = (names.blocks[block][0].format(layer=layer) for block in ("self", "ffn"))
        parts = zip(inward, (inner, shared, shared), strict=True)
        matrices |= {
            f"{name}.self.qkv": joined([matrix(attention + it, rows, width) for it, rows in parts]),
            f"{name}.self.out": matrix(attention + outward, width, inner),
            f"{name}.ffn.in": matrix(ffn + gated[0], hidden, width),
            f"{name}.ffn.linear": matrix(ffn + gated[1], hidden, width),
            f"{name}.ffn.out": matrix(ffn + out, width, hidden),
        }
    # Old checkpoints hold the rotary speeds, and transformers ignores them too.
    refuse_leftovers([name for name in tensors if not name.endswith(".inv_freq")], checkpoint)
    return Model(
        family=checkpoint.family,
        stacks={"decoder": stack},
        matrices=matrices,
        norms=norms,
        activation="swish",
        embedding_scale=1.0,
        norm_epsilon=config.get("rms_norm_eps", 1e-6),
        max_distance=0,
    )


def _stack(checkpoint: Checkpoint) -> Stack:
    config = checkpoint.config
    heads = config["num_attention_heads"]
    head_width = config.get("head_dim") or config["hidden_size"] // heads
    return Stack(
        layers=config["num_hidden_layers"],
        heads=heads,
        head_width=head_width,
        positions=rotary_angles(config, context_length(config), head_width, checkpoint.origin),
        group=heads // (config.get("num_key_value_heads") or heads),
    )
