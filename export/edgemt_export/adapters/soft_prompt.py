"""A soft prompt's folder: learnt vectors for the tokens of one target language's tag."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from edgemt.engines.base import Floats
from edgemt_export.adapters.branch import Arrays
from edgemt_export.checkpoints.locate import BASE_NAME, read_json
from edgemt_export.checkpoints.tensors import read_tensors
from edgemt_export.errors import ExportError

CONFIG = "soft_prompt.json"
WEIGHTS = "soft_prompt.safetensors"
SITE = "decoder.embedding"


def save(
    folder: Path, ids: Sequence[int], vectors: Floats, base: str, target: str, template: str
) -> None:
    """`vectors` stand in for what the embedding layer of `base` gives for `ids`."""
    folder.mkdir(parents=True, exist_ok=True)
    save_file({"vectors": vectors}, folder / WEIGHTS)
    config = {BASE_NAME: base, "target": target, "template": template, "ids": list(ids)}
    (folder / CONFIG).write_text(json.dumps(config, indent=1), "utf-8")


def read(folder: Path) -> Arrays:
    ids = np.array(read_json(folder / CONFIG).get("ids"))
    vectors = read_tensors(folder, (WEIGHTS,)).get("vectors", np.empty(0, np.float32))
    if ids.dtype.kind != "i" or vectors.ndim != 2 or ids.shape != vectors.shape[:1]:
        raise ExportError(
            f"{folder / WEIGHTS} does not hold one vector for each of the ids in {CONFIG}. "
            f"Copy the folder again, as edgemt-train wrote it."
        )
    return {SITE: {"ids": ids.astype(np.int64), "vectors": vectors}}


def read_tag(folder: Path) -> tuple[Any, Floats]:
    """The ids and their vectors, as the torch engine takes them."""
    arrays = read(folder)[SITE]
    return arrays["ids"], arrays["vectors"]
