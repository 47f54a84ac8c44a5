"""Reads weight files as float32 arrays. Only pickled `.bin` files need torch."""

from collections.abc import Collection
from pathlib import Path

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from safetensors import SafetensorError, safe_open

from edgemt.engines.base import Floats
from edgemt.errors import needs_extra
from edgemt_export.checkpoints.locate import Checkpoint, read_json
from edgemt_export.errors import ExportError

MODEL_FILES = ("model.safetensors", "pytorch_model.bin")
ADAPTER_FILES = ("adapter_model.safetensors", "adapter_model.bin")


def read_tensors(folder: Path, names: tuple[str, ...] = MODEL_FILES) -> dict[str, Floats]:
    """Reads the first of `names` that the folder has, whole or in shards."""
    for name in names:
        shards = set(read_json(folder / f"{name}.index.json").get("weight_map", {}).values())
        files = [name] if (folder / name).is_file() else sorted(shards)
        if files:
            return {key: array for file in files for key, array in _read(folder / file).items()}
    raise ExportError(f"{folder} has no weights. It needs {' or '.join(names)}.")


def take(tensors: dict[str, Floats], origin: str, name: str, *shape: int) -> Floats:
    """Removes a tensor that must have this shape."""
    tensor = tensors.pop(name)
    if tensor.shape != shape:
        raise ExportError(
            f"{origin}: the tensor {name} has the shape {tensor.shape}, but config.json "
            f"implies {shape}. Use the config.json that was saved with these weights."
        )
    return tensor


def refuse_leftovers(names: Collection[str], checkpoint: Checkpoint) -> None:
    if names:
        raise ExportError(
            f"{checkpoint.origin} has {len(names)} tensors that a plain {checkpoint.family.name} "
            f"model lacks, such as {', '.join(sorted(names)[:3])}. Dropping them would change its "
            f"output. Export a full fine-tune or a LoRA, with its own config.json."
        )


def _read(file: Path) -> dict[str, Floats]:
    tensors = _read_pickle(file) if file.suffix == ".bin" else _read_safetensors(file)
    for name, array in tensors.items():
        if not np.isfinite(array).all():
            raise ExportError(
                f"The tensor {name} in {file} holds NaN or infinity. Use an earlier checkpoint."
            )
    return tensors


def _read_safetensors(file: Path) -> dict[str, Floats]:
    try:
        with safe_open(file, framework="numpy") as stored:
            names = stored.keys()
            return {name: stored.get_tensor(name).astype(np.float32, copy=False) for name in names}
    except (SafetensorError, OSError) as error:
        raise ExportError(f"{file} is missing or damaged ({error}). Fetch it again.") from error


def _read_pickle(file: Path) -> dict[str, Floats]:
    with needs_extra("train"):
        import torch
    try:
        stored = torch.load(file, map_location="cpu", weights_only=True)
        return {name: tensor.detach().float().numpy() for name, tensor in stored.items()}
    except Exception as error:  # A broken pickle can raise nearly anything.
        raise ExportError(
            f"{file} is damaged, or holds more than plain tensors, which edgemt never loads. "
            f"Fetch it again, or save the model as safetensors."
        ) from error
