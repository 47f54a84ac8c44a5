"""IndicTrans2's config.json, which has fairseq's names for mBART's settings."""

from collections.abc import Mapping
from typing import Any

from edgemt_export.errors import ExportError

# What the published code assumes for a key that is left out.
_DEFAULTS: Mapping[str, Any] = {
    "activation_function": "relu",
    "scale_embedding": True,
    "layernorm_embedding": False,
    "share_decoder_input_output_embed": False,
    "decoder_start_token_id": 2,
    "max_source_positions": 210,
    "max_target_positions": 210,
}
_SIZES = ("encoder_vocab_size", "decoder_vocab_size", "encoder_embed_dim", "decoder_embed_dim")


def in_bart_terms(stored: Mapping[str, Any], origin: str) -> dict[str, Any]:
    config = {**_DEFAULTS, **stored}
    if missing := [key for key in _SIZES if not config.get(key)]:
        raise ExportError(
            f"The config.json of {origin} lacks {missing[0]}. Use the one saved with these weights."
        )
    variants = {
        "rotary positions": "rope_args" in config,
        "two widths": config["encoder_embed_dim"] != config["decoder_embed_dim"],
        "norms after its blocks": not (
            config.get("encoder_normalize_before") and config.get("decoder_normalize_before")
        ),
    }
    for variant, applies in variants.items():
        if applies:
            raise ExportError(
                f"{origin} is an IndicTrans model with {variant}, which edgemt cannot export. "
                f"Use one of those that `edgemt models` lists, or a fine-tune of it."
            )
    positions = min(config["max_source_positions"], config["max_target_positions"])
    return config | {
        "d_model": config["encoder_embed_dim"],
        "vocab_size": config["encoder_vocab_size"],
        "share_encoder_decoder_embeddings": False,
        "max_position_embeddings": positions,
    }
