"""Bottleneck adapters on a transformers model. This is the only module here that needs torch."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import nn

from edgemt_export.checkpoints.locate import BASE_NAME, BOTTLENECK_CONFIG, BOTTLENECK_WEIGHTS
from edgemt_export.checkpoints.tensors import read_tensors
from edgemt_export.errors import ExportError


class Bottleneck(nn.Module):
    """states + up(relu(down(norm(states)))). It starts by changing nothing."""

    def __init__(self, model_width: int, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(model_width)
        self.down = nn.Linear(model_width, width)
        self.up = nn.Linear(width, model_width)
        nn.init.zeros_(self.up.weight)
        nn.init.zeros_(self.up.bias)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        change: torch.Tensor = self.up(self.down(self.norm(states)).relu())
        return states + change

    def before_layer(self, layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return self(inputs[0]), *inputs[1:]

    def after_layer(self, layer: nn.Module, inputs: object, result: Any) -> Any:
        return (self(result[0]), *result[1:]) if isinstance(result, tuple) else self(result)


def attach(model: Any, width: int, embedding: bool = True) -> nn.Module:
    """Freezes `model`, and puts a bottleneck after each of its layers, as `model.bottlenecks`.

    With `embedding`, each stack also gets one between its embedding layer and its first layer.
    """
    model.requires_grad_(False)
    stacks = nn.ModuleDict()
    for name, stack in {"encoder": model.get_encoder(), "decoder": model.get_decoder()}.items():
        layers = stack.block if hasattr(stack, "block") else stack.layers
        stacks[name] = added = nn.ModuleDict()
        if embedding:
            added["embedding"] = bottleneck = Bottleneck(model.config.d_model, width)
            layers[0].register_forward_pre_hook(bottleneck.before_layer)
        for index, layer in enumerate(layers):
            added[str(index)] = bottleneck = Bottleneck(model.config.d_model, width)
            layer.register_forward_hook(bottleneck.after_layer, prepend=True)
    model.bottlenecks = stacks.to(model.device)
    return stacks


def save(model: Any, folder: Path, base: str) -> None:
    """Writes the bottlenecks alone. `base` is the hub id or the folder of the frozen model."""
    tensors = {
        name: tensor.float().cpu().contiguous()
        for name, tensor in model.bottlenecks.state_dict().items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / BOTTLENECK_WEIGHTS)
    config = {BASE_NAME: base}
    (folder / BOTTLENECK_CONFIG).write_text(json.dumps(config, indent=1), "utf-8")


def load(model: Any, folder: Path) -> nn.Module:
    """Attaches the saved bottlenecks to `model`, which is their plain base."""
    stored = read_tensors(folder, (BOTTLENECK_WEIGHTS,))
    try:
        width = len(stored["encoder.0.down.weight"])
        stacks = attach(model, width, embedding="encoder.embedding.down.weight" in stored)
        stacks.load_state_dict({name: torch.tensor(array) for name, array in stored.items()})
    except (KeyError, RuntimeError) as error:
        raise ExportError(
            f"The adapter {folder} does not fit this model's layers. "
            f"Use the base that {BOTTLENECK_CONFIG} names."
        ) from error
    return stacks
