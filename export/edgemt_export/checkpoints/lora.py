"""Reads a PEFT LoRA, and merges it into its base's tensors, exactly or not at all."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgemt.engines.base import Floats
from edgemt_export.checkpoints.locate import ADAPTER_CONFIG, read_json
from edgemt_export.checkpoints.tensors import ADAPTER_FILES, read_tensors
from edgemt_export.errors import ExportError, naming_what_lacks

# Each of these makes the update something other than a fixed sum with the stored base.
_UNMERGEABLE_OPTIONS = (
    "alora_invocation_tokens",
    "arrow_config",
    "layer_replication",
    "use_bdlora",
    "use_qalora",
)
_BASE_CHANGING_STARTS = ("pissa", "olora", "corda", "loftq", "lora_ga")
_EMBEDDINGS = re.compile(r"(^|\.)(shared|embed_tokens|lm_head)\.")


@dataclass(frozen=True, slots=True)
class Update:
    """A module's weight grows by scale * up @ down."""

    down: Floats
    up: Floats
    scale: float


@dataclass(frozen=True, slots=True)
class Lora:
    config: Mapping[str, Any]
    updates: Mapping[str, Update]
    # DoRA's lengths, trained biases, and modules that were saved whole.
    rest: Mapping[str, Floats]


def read_lora(adapter: Path) -> Lora:
    config = read_json(adapter / ADAPTER_CONFIG)
    _check_options(config, adapter)
    stored = {
        name.removeprefix("base_model.model.").replace(".base_layer", ""): array
        for name, array in read_tensors(adapter, ADAPTER_FILES).items()
    }
    updates = {}
    with naming_what_lacks(str(adapter)):
        for module in [
            name.removesuffix(".lora_A.weight") for name in stored if ".lora_A." in name
        ]:
            down, up = (stored.pop(f"{module}.lora_{side}.weight") for side in "AB")
            updates[module] = Update(down, up, _scale(config, module, rank=len(down)))
    return Lora(config, updates, stored)


def merge_lora(base: Mapping[str, Floats], adapter: Path) -> dict[str, Floats]:
    lora = read_lora(adapter)
    merged, stored = dict(base), dict(lora.rest)

    def original(name: str, shape: tuple[int, ...]) -> Floats:
        if _EMBEDDINGS.search(name) and not (name == "lm_head.weight" and _is_untied(base)):
            raise _refusal(adapter, f"it changes {name}, which several layers share")
        if name not in base or base[name].shape != shape:
            raise _refusal(adapter, f"its tensor {name} has no place in the base model")
        return merged[name]

    for module, update in lora.updates.items():
        change = update.scale * (update.up @ update.down)
        weight = original(f"{module}.weight", change.shape) + change
        if (lengths := stored.pop(f"{module}.lora_magnitude_vector", None)) is not None:  # DoRA
            weight *= (lengths / np.linalg.norm(weight, axis=1))[:, None]
        merged[f"{module}.weight"] = weight
    for name, array in stored.items():
        if name == "lm_head.weight" and _has_own_head(lora.config):
            merged[name] = array
        elif not np.array_equal(array, base.get(name, ())):
            original(name, array.shape)
            merged[name] = array
    return merged


def _check_options(config: Mapping[str, Any], adapter: Path) -> None:
    if config.get("peft_type") != "LORA":
        raise _refusal(adapter, f"it is of type {config.get('peft_type')}, not LORA")
    for option in _UNMERGEABLE_OPTIONS:
        if config.get(option):
            raise _refusal(adapter, f"it uses {option}")
    start = str(config.get("init_lora_weights"))
    if start.startswith(_BASE_CHANGING_STARTS):
        raise _refusal(adapter, f"its initialization, {start}, changed the base model")


def _scale(config: Mapping[str, Any], module: str, rank: int) -> float:
    alphas = (config.get("alpha_pattern") or {}).items()
    matching = (alpha for pattern, alpha in alphas if re.fullmatch(rf"(.*\.)?({pattern})", module))
    alpha = next(matching, config["lora_alpha"])
    return float(alpha / (rank**0.5 if config.get("use_rslora") else rank))


def _has_own_head(config: Mapping[str, Any]) -> bool:
    """peft trains a copy of a module that it saves whole, which unties it."""
    saved = config.get("modules_to_save") or ()
    return "lm_head" in saved and not config.get("ensure_weight_tying")


def _is_untied(base: Mapping[str, Floats]) -> bool:
    head = base.get("lm_head.weight")
    tables = (array for name, array in base.items() if _EMBEDDINGS.search(name))
    return head is not None and not any(
        array is not head and np.array_equal(array, head) for array in tables
    )


def _refusal(adapter: Path, reason: str) -> ExportError:
    return ExportError(
        f"The adapter {adapter} cannot be applied exactly: {reason}. "
        f"Use a plain LoRA on this base's attention and feed-forward layers."
    )
