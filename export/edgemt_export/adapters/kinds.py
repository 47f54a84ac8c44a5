"""The kinds of adapter that a bundle can hold. Each is a row here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from edgemt_export.adapters import side_bottleneck, side_lora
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
    build: Callable[[Branch], None]


KINDS: Mapping[str, Kind] = {
    "lora": Kind(ADAPTER_CONFIG, side_lora.read, side_lora.place, side_lora.build),
    "bottleneck": Kind(
        BOTTLENECK_CONFIG, side_bottleneck.read, side_bottleneck.place, side_bottleneck.build
    ),
}


def kind_of(folder: Path) -> str:
    for name, kind in KINDS.items():
        if (folder / kind.config).is_file():
            return name
    raise ExportError(
        f"{folder} is not an adapter's folder: it has no "
        f"{' or '.join(kind.config for kind in KINDS.values())}. "
        f"Give the folder that edgemt-train or peft saved a LoRA or a bottleneck adapter in."
    )
