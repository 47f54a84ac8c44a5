"""What sets the model families apart. Each is a row here, not a code path."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from edgemt_export.errors import ExportError
from edgemt_export.indic.config import in_bart_terms


@dataclass(frozen=True, slots=True, kw_only=True)
class Names:
    """Tensor names in a checkpoint. `{stack}` is encoder or decoder, `{layer}` a number."""

    shared: str
    embedding: str
    # For each block: its prefix and its norm's.
    blocks: Mapping[str, tuple[str, str]]
    # Query, key, value and output, inside an attention block.
    attention: tuple[str, str, str, str]
    # The matrix under the activation; or that and its linear twin; then the way back.
    feed_forward: tuple[str, tuple[str, str] | None, str]
    positions: str
    final_norm: str
    embedding_norm: str = ""


def _bart_block(prefix: str, norm: str) -> tuple[str, str]:
    layer = "model.{stack}.layers.{layer}."
    return layer + prefix, layer + norm


def _t5_block(place: str, prefix: str) -> tuple[str, str]:
    layer = "{stack}.block.{layer}.layer." + place
    return f"{layer}.{prefix}", f"{layer}.layer_norm"


_BART_NAMES = Names(
    shared="model.shared",
    embedding="model.{stack}.embed_tokens",
    blocks={
        "self": _bart_block("self_attn.", "self_attn_layer_norm"),
        "cross": _bart_block("encoder_attn.", "encoder_attn_layer_norm"),
        "ffn": _bart_block("", "final_layer_norm"),
    },
    attention=("q_proj", "k_proj", "v_proj", "out_proj"),
    feed_forward=("fc1", None, "fc2"),
    positions="model.{stack}.embed_positions",
    final_norm="model.{stack}.layer_norm",
    embedding_norm="model.{stack}.layernorm_embedding",
)
_T5_NAMES = Names(
    shared="shared",
    embedding="{stack}.embed_tokens",
    blocks={
        "self": _t5_block("0", "SelfAttention."),
        "cross": _t5_block("1", "EncDecAttention."),
        "ffn": _t5_block("{last}", "DenseReluDense."),
    },
    attention=("q", "k", "v", "o"),
    feed_forward=("wi", ("wi_0", "wi_1"), "wo"),
    positions="{stack}.block.0.layer.0.SelfAttention.relative_attention_bias",
    final_norm="{stack}.final_layer_norm",
)
_LLAMA_NAMES = Names(
    shared="model.embed_tokens",
    embedding="model.embed_tokens",
    blocks={
        "self": ("model.layers.{layer}.self_attn.", "model.layers.{layer}.input_layernorm"),
        "ffn": ("model.layers.{layer}.mlp.", "model.layers.{layer}.post_attention_layernorm"),
    },
    attention=("q_proj", "k_proj", "v_proj", "o_proj"),
    feed_forward=("up_proj", ("gate_proj", "up_proj"), "down_proj"),
    positions="",
    final_norm="model.norm",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Family:
    name: str
    # Decoder-only.
    is_causal: bool = False
    # Other families run only in transformers, and the rest of their rows says nothing.
    can_export: bool = True
    names: Names = _BART_NAMES
    # Pre-norm stacks also end with a norm.
    pre_norm: bool = True
    rms_norm: bool = False
    embedding_norm: bool = False
    scales_attention: bool = True
    positions: Literal["marian_sinusoid", "fairseq_sinusoid", "learned", "relative", "rotary"]
    first_position: int = 0
    # Restates a config.json, given with its origin, under the keys that transformers uses.
    restate: Callable[[Mapping[str, Any], str], Mapping[str, Any]] | None = None
    # The key of config.json that overrides `embedding_norm`.
    embedding_norm_key: str = ""


_T5 = Family(
    name="t5", names=_T5_NAMES, rms_norm=True, scales_attention=False, positions="relative"
)
_LLAMA = Family(name="llama", is_causal=True, names=_LLAMA_NAMES, rms_norm=True, positions="rotary")

# By the `model_type` of config.json. NLLB is m2m_100; Flan-T5 and MADLAD are t5; SmolLM2 is llama.
FAMILIES: Mapping[str, Family] = {
    "t5": _T5,
    "mt5": replace(_T5, name="mt5"),
    "marian": Family(name="marian", pre_norm=False, positions="marian_sinusoid"),
    "m2m_100": Family(name="m2m_100", positions="fairseq_sinusoid", first_position=2),
    "mbart": Family(name="mbart", embedding_norm=True, positions="learned", first_position=2),
    "IndicTrans": Family(
        name="IndicTrans",
        positions="fairseq_sinusoid",
        first_position=2,
        restate=in_bart_terms,
        embedding_norm_key="layernorm_embedding",
    ),
    "llama": _LLAMA,
    "qwen2": replace(_LLAMA, name="qwen2"),
    **{
        name: Family(name=name, is_causal=True, can_export=False, positions="learned")
        for name in ("bloom", "gpt2", "gpt_neo", "xglm")
    },
}


def family_of(model_type: object, origin: str) -> Family:
    if not isinstance(model_type, str) or model_type not in FAMILIES:
        raise _refusal(model_type, origin)
    return FAMILIES[model_type]


def refuse_unexportable(family: Family, origin: str) -> None:
    if not family.can_export:
        raise _refusal(family.name, origin)


def _refusal(model_type: object, origin: str) -> ExportError:
    known = sorted(name for name, family in FAMILIES.items() if family.can_export)
    return ExportError(
        f"{origin} has model_type {model_type!r}, which edgemt cannot export. "
        f"Use a checkpoint of one of these types: {', '.join(known)}."
    )


def read_config(config: Mapping[str, Any], origin: str) -> tuple[Family, Mapping[str, Any]]:
    """The family that a config.json describes, and the config as the readers expect it."""
    family = family_of(config.get("model_type"), origin)
    if config.get(family.embedding_norm_key):
        family = replace(family, embedding_norm=True)
    return family, family.restate(config, origin) if family.restate else config
