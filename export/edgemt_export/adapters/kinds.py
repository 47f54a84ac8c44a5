"""The kinds of adapter that a bundle can hold. Each is a row here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from edgemt_export.adapters import side_bottleneck, side_lora, soft_prompt
from edgemt_export.adapters.branch import Arrays, Branch
from edgemt_export.checkpoints.locate import ADAPTER_CONFIG, BOTTLENECK_CONFIG
from edgemt_export.errors import ExportError
from edgemt_export.families import Family
from edgemt_export.onnx_writer.sites import Sites


@dataclass(frozen=True, slots=True)
class Kind:
    # The file that marks such a folder, and names its base.
    config: str
    read: Callable[[Path], Arrays]
    # Turns what was read into the inputs at each site. A KeyError names what does not fit.
    place: Callable[[Arrays, Sites, Family], Arrays]
    # None for a decoder-only model's kind, for which its graph has a place from the start.
    build: Callable[[Branch], None] | None


def _place_soft_prompt(arrays: Arrays, sites: Sites, family: Family) -> Arrays:
    if arrays[soft_prompt.SITE]["vectors"].shape[1] != sites.by_name[soft_prompt.SITE].result_width:
        raise KeyError(soft_prompt.SITE)
    return arrays


KINDS: Mapping[str, Kind] = {
    "lora": Kind(ADAPTER_CONFIG, side_lora.read, side_lora.place, side_lora.build),
    "bottleneck": Kind(
        BOTTLENECK_CONFIG, side_bottleneck.read, side_bottleneck.place, side_bottleneck.build
    ),
    "soft-prompt": Kind(soft_prompt.CONFIG, soft_prompt.read, _place_soft_prompt, None),
}


def refuse_misfit(kind: str, folder: Path, family: Family) -> None:
    if family.is_causal and KINDS[kind].build:
        raise ExportError(
            f"Only soft prompts can stay beside a decoder-only model, and {folder} is none. "
            f"To merge a LoRA into it, run: edgemt-export {folder}"
        )
    if not family.is_causal and not KINDS[kind].build:
        raise ExportError(f"{folder} is a soft prompt. Export it with its decoder-only base.")


def kind_of(folder: Path) -> str:
    for name, kind in KINDS.items():
        if (folder / kind.config).is_file():
            return name
    raise ExportError(
        f"{folder} is not an adapter's folder: it has no "
        f"{' or '.join(kind.config for kind in KINDS.values())}. "
        f"Give the folder that edgemt-train or peft saved the adapter in."
    )
