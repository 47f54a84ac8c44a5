"""The bottlenecks that `bottleneck` saves, as branches on the residual stream."""

from collections import defaultdict
from pathlib import Path

from edgemt.engines.base import Floats
from edgemt_export.adapters.branch import Arrays, Branch, as_operand
from edgemt_export.checkpoints.locate import BOTTLENECK_WEIGHTS
from edgemt_export.checkpoints.tensors import read_tensors
from edgemt_export.families import Family
from edgemt_export.onnx_writer.sites import Sites


def read(folder: Path) -> Arrays:
    """From names such as `decoder.3.down.weight`."""
    arrays: dict[str, dict[str, Floats]] = defaultdict(dict)
    for name, array in read_tensors(folder, (BOTTLENECK_WEIGHTS,)).items():
        words = name.split(".")
        arrays[".".join(words[:2])][".".join(words[2:])] = array
    return arrays


def place(arrays: Arrays, sites: Sites, family: Family) -> Arrays:
    all_sites = sites.by_name
    for name, parts in arrays.items():
        shapes = _shapes(all_sites[name].result_width, len(parts["down.bias"]))
        if {part: array.shape[::-1] for part, array in parts.items()} != shapes:
            raise KeyError(name)
    return {
        name: {part: as_operand(each) if each.ndim == 2 else each for part, each in parts.items()}
        for name, parts in arrays.items()
    }


def build(branch: Branch) -> None:
    site, stream = branch.site, branch.unadapted
    shapes = _shapes(site.result_width, None)
    gain, shift, down, down_bias, up, up_bias = (
        branch.input(part, *shape) for part, shape in shapes.items()
    )
    factors = branch.constant("factors", site.factors) if site.factors else None
    as_trained = branch.op("Div", stream, factors) if factors else stream
    normed = branch.op("LayerNormalization", as_trained, gain, shift)
    narrow = branch.op("Relu", branch.product(normed, down, down_bias))
    change = branch.product(narrow, up, up_bias)
    branch.op("Add", stream, branch.op("Mul", change, factors) if factors else change)


def _shapes(wide: int, narrow: int | None) -> dict[str, tuple[int | None, ...]]:
    """As the graph takes them."""
    return {
        "norm.weight": (wide,),
        "norm.bias": (wide,),
        "down.weight": (wide, narrow),
        "down.bias": (narrow,),
        "up.weight": (narrow, wide),
        "up.bias": (wide,),
    }
