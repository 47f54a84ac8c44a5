"""A LoRA as a branch beside each matrix that it changes."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgemt.engines.base import Floats
from edgemt_export.adapters.branch import Arrays, Branch, as_operand
from edgemt_export.checkpoints.lora import read_lora
from edgemt_export.errors import ExportError
from edgemt_export.families import Family
from edgemt_export.onnx_writer.sites import Sites


def read(folder: Path) -> Arrays:
    lora = read_lora(folder)
    if others := [*lora.rest, *{"lm_head"} & set(lora.updates)]:
        raise ExportError(
            f"The adapter {folder} cannot stay beside its base, as it holds {others[0]}: only "
            f"low-rank updates of attention and feed-forward layers can. To merge it instead, "
            f"run: edgemt-export {folder}"
        )
    return {
        module: {"down": update.down, "up": update.scale * update.up}
        for module, update in lora.updates.items()
    }


def place(arrays: Arrays, sites: Sites, family: Family) -> Arrays:
    """Modules that share a fused matrix share one branch, whose rank is the sum of theirs."""
    places = dict(_places(sites, family))
    all_sites = sites.by_name
    downs: dict[str, list[Floats]] = defaultdict(list)
    ups: dict[str, list[Floats]] = defaultdict(list)
    for module, update in arrays.items():
        name, rows, factor = places[module]
        site, rank = all_sites[name], len(update["down"])
        fitting = (rank, site.source_width), (rows.stop - rows.start, rank)
        if (update["down"].shape, update["up"].shape) != fitting:
            raise KeyError(module)
        downs[name].append(update["down"])
        around = rows.start, site.result_width - rows.stop
        ups[name].append(np.pad(factor * update["up"], [around, (0, 0)]))
    return {
        name: {"down": as_operand(np.vstack(downs[name])), "up": as_operand(np.hstack(ups[name]))}
        for name in downs
    }


def build(branch: Branch) -> None:
    site = branch.site
    rows = branch.op("Relu", site.source) if site.rectifies else site.source
    narrow = branch.product(rows, branch.input("down", site.source_width, None))
    branch.product(narrow, branch.input("up", None, site.result_width), branch.unadapted)


def _places(sites: Sites, family: Family) -> Iterator[tuple[str, tuple[str, slice, float]]]:
    """Each module of the checkpoint, with its matrix, its rows there and its folded factor."""
    query, key, value, result = family.names.attention
    plain, gated, out = family.names.feed_forward
    fused = {"qkv": [query, key, value], "query": [query], "memory": [key, value], "out": [result]}
    all_sites = sites.by_name
    for name, site in all_sites.items():
        if name.count(".") < 3:  # The stream, not a matrix.
            continue
        stack, layer, block, part = name.split(".")
        last = 2 if stack == "decoder" else 1
        prefix = family.names.blocks[block][0].format(stack=stack, layer=layer, last=last)
        if block != "ffn":
            modules = fused[part]
        elif gated and f"{stack}.{layer}.ffn.linear" in all_sites:
            modules = [{"in": gated[0], "linear": gated[1], "out": out}[part]]
        else:
            modules = [{"in": plain, "out": out}[part]]
        height = site.result_width // len(modules)
        for index, module in enumerate(modules):
            factor = sites.query_factors[stack] if module == query else 1.0
            yield prefix + module, (name, slice(index * height, (index + 1) * height), factor)
