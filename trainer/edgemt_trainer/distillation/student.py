"""A smaller model cut out of its teacher."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edgemt.errors import InputError
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.families import Family
from edgemt_trainer.distillation.options import Shape


@dataclass(frozen=True, slots=True)
class Cut:
    """One stack of the student."""

    # For each of its layers, the teacher's layers that it stands for.
    groups: Sequence[Sequence[int]]
    feed_forward: int
    is_unchanged: bool


@dataclass(frozen=True, slots=True)
class Block:
    """The modules of one attention or feed-forward block."""

    # Query, key and value; or the matrices under the activation.
    inputs: Sequence[nn.Linear]
    output: nn.Linear
    # The module whose input is the residual stream.
    entry: nn.Module


def plan_cuts(teacher: Checkpoint, shape: Shape) -> dict[str, Cut]:
    if shape.decoder_feed_forward and "d_ff" in teacher.config:
        raise InputError("A T5 narrows both stacks or neither. Use feed_forward.")
    cuts = {}
    for stack in ("encoder", "decoder"):
        keys = _keys(teacher.config, stack)
        depth = teacher.config.get(keys[0]) or teacher.config["num_layers"]
        width = teacher.config[keys[1]]
        if stack == "encoder":
            layers, units = shape.encoder_layers or depth, shape.feed_forward or width
        else:
            layers = shape.decoder_layers or min(depth, max(2, depth // 3))
            units = shape.decoder_feed_forward or shape.feed_forward or width
        if layers > depth or units > width:
            raise InputError(
                f"The {stack} of {teacher.origin} has {depth} layers of {width} feed-forward "
                f"units. A student cannot have more."
            )
        groups = [group.tolist() for group in np.array_split(range(depth), layers)]
        cuts[stack] = Cut(groups, units, (layers, units) == (depth, width))
    return cuts


@torch.no_grad()
def cut_out(teacher: Any, family: Family, cuts: Mapping[str, Cut], will_fit: bool) -> Any:
    """Each layer is the last of its group, with its strongest feed-forward units.

    Unless the layers will be fitted, the first is the teacher's, which alone can read embeddings.
    """
    student = copy.deepcopy(teacher)
    for stack, cut in cuts.items():
        path = family.names.blocks["self"][0].partition(".{layer}")[0].format(stack=stack)
        layers, taught = student.get_submodule(path), teacher.get_submodule(path)
        del layers[len(cut.groups) :]
        for index, group in enumerate(cut.groups):
            chosen = group[-1 if index or will_fit else 0]
            # Not strict, as only a T5's first layer holds position biases.
            layers[index].load_state_dict(taught[chosen].state_dict(), strict=False)
            _narrow(block_of(student, family, stack, index, "ffn"), cut.feed_forward)
        sizes = len(cut.groups), cut.feed_forward
        student.config.update(dict(zip(_keys(vars(student.config), stack), sizes, strict=True)))
    return student


def block_of(model: Any, family: Family, stack: str, layer: int, kind: str) -> Block:
    place = {"stack": stack, "layer": layer, "last": 1 if stack == "encoder" else 2}
    prefix, norm = (name.format(**place) for name in family.names.blocks[kind])
    parent = model.get_submodule(prefix.removesuffix("."))
    names: Sequence[str] = family.names.attention
    if kind == "ffn":
        plain, gated, out = family.names.feed_forward
        names = (plain, out) if hasattr(parent, plain) else (*(gated or ()), out)
    *inputs, output = (getattr(parent, name) for name in names)
    return Block(inputs, output, model.get_submodule(norm) if family.pre_norm else inputs[0])


def _narrow(block: Block, units: int) -> None:
    strength: Tensor = block.inputs[0].weight.norm(dim=1) * block.output.weight.norm(dim=0)
    kept = strength.topk(units).indices.sort().values
    for linear in block.inputs:
        for weight in linear.parameters():
            weight.data = weight.data[kept]
    block.output.weight.data = block.output.weight.data[:, kept]


def _keys(config: Mapping[str, Any], stack: str) -> tuple[str, str]:
    """Where the config holds a stack's layers and its feed-forward units."""
    if "d_ff" in config:
        return "num_layers" if stack == "encoder" else "num_decoder_layers", "d_ff"
    return f"{stack}_layers", f"{stack}_ffn_dim"
