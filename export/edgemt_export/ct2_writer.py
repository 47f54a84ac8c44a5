"""Writes a Model for CTranslate2, with ids spelt as numbers so that none is ambiguous."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs
from ctranslate2.specs import transformer_spec

from edgemt.tokenizer import Conventions
from edgemt_export.model import Matrix, Model, Norm

_ACTIVATIONS = {
    "relu": specs.Activation.RELU,
    "gelu": specs.Activation.GELU,
    "gelu_tanh": specs.Activation.GELUTanh,
    "swish": specs.Activation.SWISH,
}
_PROJECTIONS = {"self": ("qkv", "out"), "cross": ("query", "memory", "out")}
_FEED_FORWARD = {"in": "linear_0", "linear": "linear_0_noact", "out": "linear_1"}


def write_ct2(model: Model, conventions: Conventions, folder: Path) -> None:
    """Keeps the Model's own int8, since CTranslate2's saturates on x86 without VNNI."""
    family, encoder, decoder = model.family, model.stacks["encoder"], model.stacks["decoder"]
    shared = {
        "pre_norm": family.pre_norm,
        "no_final_norm": not family.pre_norm,
        "rms_norm": family.rms_norm,
        "layernorm_embedding": family.embedding_norm,
        "relative_attention_bias": family.positions == "relative",
        "activation": _ACTIVATIONS[model.activation],
        "ffn_glu": "encoder.0.ffn.linear" in model.matrices,
    }
    spec = specs.TransformerSpec(
        transformer_spec.TransformerEncoderSpec(encoder.layers, encoder.heads, **shared),
        transformer_spec.TransformerDecoderSpec(
            decoder.layers,
            decoder.heads,
            alignment_layer=model.alignment_layer,
            alignment_heads=decoder.heads,
            **shared,
        ),
    )
    _fill_stack(spec.encoder, spec.encoder.embeddings[0], model, "encoder")
    _fill_stack(spec.decoder, spec.decoder.embeddings, model, "decoder")
    _fill_matrix(spec.decoder.projection, model.matrices["output"])

    spec.register_source_vocabulary(_numbers(model.matrices["encoder.embedding"]))
    spec.register_target_vocabulary(_numbers(model.matrices["output"]))
    spec.config.bos_token = spec.config.decoder_start_token = str(conventions.start)
    spec.config.eos_token = str(conventions.end)
    spec.config.unk_token = "0"  # Every id has a spelling, so this is never used.
    spec.config.layer_norm_epsilon = model.norm_epsilon
    spec.validate()
    spec.optimize()  # Stores equal arrays once.
    folder.mkdir(parents=True)
    spec.save(str(folder))


def _fill_stack(spec: Any, embeddings: Any, model: Model, stack: str) -> None:
    positions = model.stacks[stack].positions
    _fill_matrix(embeddings, model.matrices[f"{stack}.embedding"])
    spec.scale_embeddings = model.embedding_scale != 1
    if model.family.positions != "relative":
        spec.position_encodings.encodings = positions
    for name, attribute in (("embedding", "layernorm_embedding"), ("final", "layer_norm")):
        if f"{stack}.{name}" in model.norms:
            _fill_norm(getattr(spec, attribute), model.norms[f"{stack}.{name}"])

    for index, layer in enumerate(spec.layer):
        prefix = f"{stack}.{index}"
        blocks = {"self": layer.self_attention}
        if stack == "decoder":
            blocks["cross"] = layer.attention
        for kind, attention in blocks.items():
            attention.queries_scale = 1.0
            _fill_norm(attention.layer_norm, model.norms[f"{prefix}.{kind}"])
            for target, part in zip(attention.linear, _PROJECTIONS[kind], strict=True):
                _fill_matrix(target, model.matrices[f"{prefix}.{kind}.{part}"])
        if model.family.positions == "relative":
            layer.self_attention.relative_attention_bias = positions
            layer.self_attention.relative_attention_max_distance = np.int32(model.max_distance)
        _fill_norm(layer.ffn.layer_norm, model.norms[f"{prefix}.ffn"])
        for part, attribute in _FEED_FORWARD.items():
            if f"{prefix}.ffn.{part}" in model.matrices:
                _fill_matrix(getattr(layer.ffn, attribute), model.matrices[f"{prefix}.ffn.{part}"])


def _fill_matrix(spec: Any, matrix: Matrix) -> None:
    spec.weight = matrix.weight
    if matrix.scales is not None:
        spec.weight_scale = 1 / matrix.scales
    if matrix.bias is not None:
        spec.bias = matrix.bias


def _fill_norm(spec: Any, norm: Norm) -> None:
    spec.gamma = norm.gain
    if norm.bias is not None:
        spec.beta = norm.bias


def _numbers(table: Matrix) -> list[str]:
    return [str(row) for row in range(len(table.weight))]
