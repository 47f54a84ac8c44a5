"""Which parameters learn, and how fast."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import peft
import torch

from edgemt.errors import InputError
from edgemt_export.adapters import bottleneck
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.families import Family
from edgemt_trainer.options import Method, Training
from edgemt_trainer.training.causal import SoftPrompt

# The config key with which `create` marks random weights.
UNTRAINED = "edgemt_untrained"

Rates = Mapping[Method, float]
_T5_RATES: Rates = {"full": 3e-4, "freeze": 3e-4, "lora": 1e-3, "bottleneck": 1e-2}
_LARGE_RATES: Rates = {"full": 2e-5, "freeze": 2e-5, "lora": 2e-4, "bottleneck": 2e-4}
LEARNING_RATES: Mapping[str, Rates] = {
    "t5": _T5_RATES,
    "mt5": _T5_RATES,
    "marian": {"full": 5e-5, "freeze": 5e-5, "lora": 3e-4, "bottleneck": 3e-4},
    "m2m_100": _LARGE_RATES,
    "mbart": _LARGE_RATES,
    "IndicTrans": _LARGE_RATES,
}
_CAUSAL_RATES: Rates = {"full": 5e-5, "lora": 3e-4, "soft-prompt": 3e-2}
_SCRATCH_RATE = 5e-4
_DROPOUT = 0.1
_NO_TAG: Mapping[int, int] = {}
_EMBEDDING = re.compile(r"\b(shared|embed_tokens|lm_head|wte|wpe|word_embeddings)\b")
_LAYER = re.compile(r"\b(encoder|decoder)\.(?:layers|block)\.(\d+)\.")


def learning_rate(checkpoint: Checkpoint, options: Training) -> float:
    family = checkpoint.family
    usual = (_CAUSAL_RATES if family.is_causal else LEARNING_RATES[family.name])[options.method]
    return options.learning_rate or (_SCRATCH_RATE if checkpoint.config.get(UNTRAINED) else usual)


def tune(model: Any, family: Family, options: Training, tag: Mapping[int, int] = _NO_TAG) -> Any:
    """The model, with gradients only where the method wants them. `tag` is for a soft prompt."""
    is_untrained = vars(model.config).pop(UNTRAINED, False)
    if is_untrained and options.method != "full":
        raise InputError(f"{options.model} has random weights, so all must learn: --method full.")
    usual = _DROPOUT if is_untrained or "r-drop" in options.losses else 0.0
    set_dropout(model, usual if options.dropout is None else options.dropout)
    for name, parameter in model.named_parameters():
        # Marian's sinusoids load as if they were trainable, but are never saved.
        is_position = "embed_positions" in name
        is_embedding = is_position or _EMBEDDING.search(name)
        is_fixed = is_position and family.positions != "learned"
        parameter.requires_grad_(not (is_fixed or (options.freeze_embeddings and is_embedding)))
    if options.method == "soft-prompt":
        model.requires_grad_(False)
        model.set_input_embeddings(SoftPrompt(model.get_input_embeddings(), tag))
    else:
        model = METHODS[options.method](model, family, options)
    if not trainable(model):
        raise InputError("These options leave nothing to train. Freeze fewer layers.")
    return model


def trainable(model: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def _lora(model: Any, family: Family, options: Training) -> Any:
    plain, gated, out = family.names.feed_forward
    attention = zip(("query", "key", "value", "output"), family.names.attention, strict=True)
    names = {part: [name] for part, name in attention}
    names["feed-forward"] = [plain, *(gated or ()), out]
    if unknown := set(options.lora_modules) - set(names):
        raise InputError(f"LoRA cannot go on {min(unknown)!r}. Use any of: {', '.join(names)}.")
    config = peft.LoraConfig(
        task_type="CAUSAL_LM" if family.is_causal else "SEQ_2_SEQ_LM",
        r=options.rank,
        lora_alpha=options.alpha,
        lora_dropout=options.lora_dropout,
        target_modules=[name for part in options.lora_modules for name in names[part]],
    )
    return peft.get_peft_model(model, config)


def _freeze(model: Any, family: Family, options: Training) -> Any:
    layered = [
        (found[1], int(found[2]), parameter)
        for name, parameter in model.named_parameters()
        if (found := _LAYER.search(name))
    ]
    depths = {stack: layer + 1 for stack, layer, _ in layered}
    wanted = options.frozen_layers
    if wanted and wanted > max(depths.values()):
        raise InputError(
            f"The model has {depths['encoder']} + {depths['decoder']} layers, so {wanted} cannot "
            f"be frozen. Lower --frozen-layers."
        )
    for stack, layer, parameter in layered:
        if layer < (depths[stack] * 2 // 3 if wanted is None else wanted):
            parameter.requires_grad_(False)
    return model


def _bottleneck(model: Any, family: Family, options: Training) -> Any:
    bottleneck.attach(model, options.bottleneck_width, not options.no_embedding_adapter)
    return model


METHODS: Mapping[Method, Callable[[Any, Family, Training], Any]] = {
    "full": lambda model, family, options: model,
    "lora": _lora,
    "freeze": _freeze,
    "bottleneck": _bottleneck,
}


def set_dropout(model: torch.nn.Module, rate: float) -> None:
    """On the modules, so that the saved config keeps the base's values.

    A dropped layer would get no gradient, which stalls distributed training.
    """
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = rate
        for name, value in {"dropout": rate, "activation_dropout": 0.0, "layerdrop": 0.0}.items():
            if isinstance(getattr(module, name, None), float | int):
                setattr(module, name, value)
