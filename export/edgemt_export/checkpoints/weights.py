"""Turns a checkpoint's config and tensors into a Model, and accounts for every tensor."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edgemt.engines.base import Floats
from edgemt_export.causal.weights import read_causal_model
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.checkpoints.lora import merge_lora
from edgemt_export.checkpoints.shortlist import read_shortlist
from edgemt_export.checkpoints.tensors import read_tensors, refuse_leftovers, take
from edgemt_export.errors import ExportError, naming_what_lacks
from edgemt_export.families import refuse_unexportable
from edgemt_export.model import Activation, Matrix, Model, Norm, Stack, joined
from edgemt_export.positions import sinusoid

_ACTIVATIONS: Mapping[str, Activation] = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "gated-gelu": "gelu_tanh",
    "gated-relu": "relu",
    "gated-silu": "swish",
    "silu": "swish",
    "swish": "swish",
}
# Old checkpoints hold these, and transformers ignores them too.
_UNUSED = (
    "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight",
    "model.encoder.embed_positions.weights",
    "model.decoder.embed_positions.weights",
)


def read_model(checkpoint: Checkpoint) -> Model:
    refuse_unexportable(checkpoint.family, checkpoint.origin)
    tensors = read_tensors(checkpoint.folder)
    with naming_what_lacks(checkpoint.origin):
        if checkpoint.adapter:
            tensors = merge_lora(tensors, checkpoint.adapter)
        if checkpoint.family.is_causal:
            return read_causal_model(checkpoint, tensors)
        return replace(_Reader(checkpoint, tensors).model(), shortlist=read_shortlist(checkpoint))


class _Reader:
    """Takes tensors out of `tensors` as it places them."""

    def __init__(self, checkpoint: Checkpoint, tensors: dict[str, Floats]) -> None:
        self._checkpoint = checkpoint
        self._origin, self._config = checkpoint.origin, checkpoint.config
        self._family, self._names = checkpoint.family, checkpoint.family.names
        self._width: int = checkpoint.config["d_model"]
        self._rows = checkpoint.vocabulary_size
        self._tensors = tensors
        self._matrices: dict[str, Matrix] = {}
        self._norms: dict[str, Norm] = {}

    def model(self) -> Model:
        config = self._config
        self._read_vocabulary()
        stacks = {stack: self._read_stack(stack) for stack in ("encoder", "decoder")}
        if _scales_logits(config):
            final = self._norms["decoder.final"]
            self._norms["decoder.final"] = replace(final, gain=final.gain / self._width**0.5)
        refuse_leftovers(set(self._tensors) - set(_UNUSED), self._checkpoint)
        scaled = config.get("scale_embedding", self._family.name == "m2m_100")
        return Model(
            family=self._family,
            stacks=stacks,
            matrices=self._matrices,
            norms=self._norms,
            activation=self._activation(),
            embedding_scale=self._width**0.5 if scaled else 1.0,
            norm_epsilon=config.get("layer_norm_epsilon", 1e-6) if self._family.rms_norm else 1e-5,
            max_distance=config.get("relative_attention_max_distance", 128),
        )

    def _activation(self) -> Activation:
        default = {"t5": "relu", "mt5": "gated-gelu", "m2m_100": "relu"}
        name = (
            self._config.get("dense_act_fn")
            or self._config.get("feed_forward_proj")
            or self._config.get("activation_function", default.get(self._family.name, "gelu"))
        )
        if name not in _ACTIVATIONS:
            raise ExportError(
                f"{self._origin} uses the activation {name!r}. "
                f"edgemt can export these: {', '.join(_ACTIVATIONS)}."
            )
        return _ACTIVATIONS[name]

    def _read_vocabulary(self) -> None:
        """Tying is read off the tensors, since `tie_word_embeddings` is not reliable."""
        names = self._names
        shared, encoder, decoder, head = (
            self._pop(name, self._rows(stack), self._width) if name in self._tensors else None
            for name, stack in (
                (f"{names.shared}.weight", "encoder"),
                (f"{names.embedding.format(stack='encoder')}.weight", "encoder"),
                (f"{names.embedding.format(stack='decoder')}.weight", "decoder"),
                ("lm_head.weight", "decoder"),
            )
        )
        tables: list[Floats] = []
        for name, choices in {
            "encoder.embedding": (encoder, shared, decoder, head),
            "decoder.embedding": (decoder, shared, head, encoder),
            "output": (head, decoder, shared, encoder),
        }.items():
            table = next((choice for choice in choices if choice is not None), None)
            if table is None:
                raise KeyError(f"{names.shared}.weight")
            tables.append(next((seen for seen in tables if np.array_equal(seen, table)), table))
            self._matrices[name] = Matrix(weight=tables[-1])
        if "final_logits_bias" in self._tensors:
            (bias,) = self._pop("final_logits_bias", 1, len(tables[-1]))
            self._matrices["output"] = Matrix(weight=tables[-1], bias=bias if bias.any() else None)

    def _read_stack(self, stack: str) -> Stack:
        config, family, names = self._config, self._family, self._names
        if family.positions == "relative":
            heads, head_width = config["num_heads"], config["d_kv"]
            layers = config.get(f"num_{stack}_layers") or config["num_layers"]
            hidden = config["d_ff"]
        else:
            heads, layers = config[f"{stack}_attention_heads"], config[f"{stack}_layers"]
            head_width, hidden = self._width // heads, config[f"{stack}_ffn_dim"]
        positions = self._read_positions(stack, heads)
        if family.embedding_norm:
            self._read_norm(f"{stack}.embedding", names.embedding_norm.format(stack=stack))
        if family.pre_norm:
            self._read_norm(f"{stack}.final", names.final_norm.format(stack=stack))
        kinds = ("self", "cross", "ffn") if stack == "decoder" else ("self", "ffn")
        for layer in range(layers):
            for kind in kinds:
                prefix, norm = (
                    pattern.format(stack=stack, layer=layer, last=len(kinds) - 1)
                    for pattern in names.blocks[kind]
                )
                self._read_norm(f"{stack}.{layer}.{kind}", norm)
                parts = (
                    self._read_feed_forward(prefix, hidden)
                    if kind == "ffn"
                    else self._read_attention(kind, prefix, heads, head_width)
                )
                for part, matrix in parts.items():
                    self._matrices[f"{stack}.{layer}.{kind}.{part}"] = matrix
        return Stack(layers=layers, heads=heads, head_width=head_width, positions=positions)

    def _read_positions(self, stack: str, heads: int) -> Floats:
        family, name = self._family, f"{self._names.positions.format(stack=stack)}.weight"
        if family.positions == "relative":
            return self._pop(name, self._config.get("relative_attention_num_buckets", 32), heads)
        first, count = family.first_position, self._config["max_position_embeddings"]
        if name in self._tensors or family.positions == "learned":
            return self._pop(name, first + count, self._width)[first:]
        return sinusoid(first, count, self._width, fairseq=family.positions == "fairseq_sinusoid")

    def _read_feed_forward(self, prefix: str, hidden: int) -> dict[str, Matrix]:
        plain, gated, out = self._names.feed_forward
        names = {"in": plain}
        if gated and f"{prefix}{gated[0]}.weight" in self._tensors:
            names = {"in": gated[0], "linear": gated[1]}
        parts = {
            part: self._take(prefix + name, hidden, self._width) for part, name in names.items()
        }
        return parts | {"out": self._take(prefix + out, self._width, hidden)}

    def _read_attention(
        self, kind: str, prefix: str, heads: int, head_width: int
    ) -> dict[str, Matrix]:
        *inward, outward = self._names.attention
        inner = heads * head_width
        query, key, value = (self._take(prefix + name, inner, self._width) for name in inward)
        result = self._take(prefix + outward, self._width, inner)
        if self._family.scales_attention:
            assert query.bias is not None
            query = Matrix(weight=query.weight / head_width**0.5, bias=query.bias / head_width**0.5)
        if kind == "self":
            return {"qkv": joined([query, key, value]), "out": result}
        return {"query": query, "memory": joined([key, value]), "out": result}

    def _take(self, name: str, *shape: int) -> Matrix:
        weight = self._pop(f"{name}.weight", *shape)
        # The families with RMS norms have no biases anywhere.
        bias = None if self._family.rms_norm else self._pop(f"{name}.bias", shape[0])
        return Matrix(weight=weight, bias=bias)

    def _pop(self, name: str, *shape: int) -> Floats:
        return take(self._tensors, self._origin, name, *shape)

    def _read_norm(self, name: str, stored: str) -> None:
        taken = self._take(stored, self._width)
        self._norms[name] = Norm(taken.weight, taken.bias)


def _scales_logits(config: Mapping[str, Any]) -> bool:
    """Only the first T5 does, whose config says so by tying its output layer."""
    tied = config.get("tie_word_embeddings") is not False
    return config["model_type"] == "t5" and bool(config.get("scale_decoder_outputs", tied))
