"""The files of a bundle's ONNX engine, as the exporter writes them and the runtime reads them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

LAYOUT = "layout.json"
WEIGHTS = "weights.bin"
ENCODER = "encoder.onnx"
DECODER = "decoder.onnx"
OUTPUT = "output.onnx"
SCREEN = "screen.onnx"
# Little-endian int32 ids, in the order of the shortlisted graphs' columns.
SHORTLIST = "shortlist.bin"

# A row of activations is rounded to multiples of this share of its largest magnitude.
SIGNED_STEP = np.float32(1 / 127)
# Attention lengths are padded to whole vectors. More padding then only adds exact zeros, in the
# same order, so a sentence gets the same bits whatever shares its batch.
LANES = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Stored:
    """Where a [rows, width] table lies in the weights file. Scales and biases are float32."""

    rows: int
    width: int
    dtype: str
    offset: int
    scales_offset: int | None
    biases_offset: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    # Those of the keys and values.
    decoder_heads: int
    decoder_head_width: int
    decoder_layers: int
    has_screen: bool
    # None for a decoder-only model.
    source_embedding: Stored | None
    target_embedding: Stored
    output: Stored
    # With any, an encoder-decoder model runs the adapted graphs in place of the plain ones.
    adapters: Sequence[str] = ()
    has_shortlist: bool = False

    @classmethod
    def load(cls, folder: Path) -> "Layout":
        fields = json.loads((folder / LAYOUT).read_bytes())
        tables = {key: Stored(**value) for key, value in fields.items() if isinstance(value, dict)}
        return cls(**fields | tables)

    def save(self, folder: Path) -> None:
        (folder / LAYOUT).write_text(json.dumps(asdict(self), indent=1), "utf-8")


def adapted(graph: str) -> str:
    """The file of a graph's twin, which has branches for the bundle's adapters."""
    return f"adapted-{graph}"


def shortlisted(graph: str) -> str:
    """The file of an output graph's twin, which covers the shortlist and the source's tokens."""
    return f"shortlisted-{graph}"


def adapter_file(folder: Path, name: str, ending: str) -> Path:
    """The prefix keeps clear of the names that Windows reserves."""
    return folder / f"adapter-{name}.{ending}"


def round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit
