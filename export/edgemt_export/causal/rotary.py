"""The angles by which rotary positions turn queries and keys."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgemt_export.errors import ExportError

# Dynamic scaling starts only past the model's own length, which a bundle never reaches.
_KINDS = ("default", "dynamic", "linear", "llama3")


def rotary_angles(
    config: Mapping[str, Any], count: int, head_width: int, origin: str
) -> NDArray[np.float32]:
    """[count, head_width / 2]. In float32 throughout, as the models were trained."""
    rope = {**config, **(config.get("rope_scaling") or config.get("rope_parameters") or {})}
    kind = rope.get("rope_type") or rope.get("type") or "default"
    if kind not in _KINDS or rope.get("partial_rotary_factor") not in (None, 1):
        raise ExportError(
            f"{origin} has rotary positions of the type {kind!r}, or over part of each head. "
            f"edgemt exports these types, over whole heads: {', '.join(_KINDS)}."
        )
    speeds = float(rope.get("rope_theta", 10000)) ** -(np.arange(0, head_width, 2) / head_width)
    if kind == "linear":
        speeds /= rope["factor"]
    if kind == "llama3":  # Slow waves are stretched, fast ones are not, and those between partly.
        turns = rope["original_max_position_embeddings"] * speeds / (2 * np.pi)
        bounds = rope["low_freq_factor"], rope["high_freq_factor"]
        speeds *= np.interp(turns, bounds, (1 / rope["factor"], 1))
    return np.outer(np.arange(count, dtype=np.float32), speeds.astype(np.float32))
