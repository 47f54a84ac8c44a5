"""From what the user names to folders on this machine."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars

from edgemt.catalog import find_entry, is_noncommercial
from edgemt_export.errors import ExportError
from edgemt_export.families import Family, read_config, refuse_unexportable

ADAPTER_CONFIG = "adapter_config.json"
BOTTLENECK_CONFIG = "bottleneck.json"
BOTTLENECK_WEIGHTS = "bottleneck.safetensors"
SOFT_PROMPT_CONFIG = "soft_prompt.json"
# What marks the folder of an adapter that cannot be merged, and its kind in words.
UNMERGEABLE = {BOTTLENECK_CONFIG: "bottleneck adapter", SOFT_PROMPT_CONFIG: "soft prompt"}
BASE_NAME = "base_model_name_or_path"
UNKNOWN_LICENCE = "unknown"

_SMALL_FILES = ["*.json", "*.model", "*.spm", "model.SRC", "model.TGT", "*.jinja", "README.md"]
_SAFE_WEIGHTS = ["model*.safetensors", "adapter_model.safetensors"]
_PICKLED_WEIGHTS = ["pytorch_model*.bin", "adapter_model.bin"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Checkpoint:
    """A model's folder and, for a LoRA, the adapter's."""

    origin: str
    licence: str
    folder: Path
    config: Mapping[str, Any]
    family: Family
    adapter: Path | None = None

    @property
    def tokenizer_folder(self) -> Path:
        """An adapter that was saved with a tokenizer was trained with that one."""
        if self.adapter and (self.adapter / "tokenizer_config.json").is_file():
            return self.adapter
        return self.folder

    def vocabulary_size(self, stack: str) -> int:
        separate = self.config.get("share_encoder_decoder_embeddings") is False
        own = self.config.get("decoder_vocab_size") if separate and stack == "decoder" else None
        return int(own or self.config["vocab_size"])

    def setting(self, key: str) -> Any:
        """A generation setting. Old checkpoints keep these in config.json."""
        generation = read_json(self.folder / "generation_config.json")
        return self.config.get(key) if generation.get(key) is None else generation[key]


def locate(name: str, to_export: bool = False) -> Checkpoint:
    """Takes a folder, a catalogue name or a hub id, and downloads what is missing."""
    entry = None if Path(name).is_dir() else find_entry(name)
    name = entry.hub_id if entry else name
    is_local = Path(name).is_dir()
    folder = Path(name) if is_local else _download(name, _SMALL_FILES)
    origin = folder.resolve().name if is_local else name  # A bundle should not leak local paths.

    if marker := unmergeable_config(folder):
        raise ExportError(
            f"{name} is a {UNMERGEABLE[marker]}, which cannot be merged into a model. "
            f"Give its base, or the bundle that edgemt-export makes of its folder."
        )
    if (folder / ADAPTER_CONFIG).is_file() and not (folder / "config.json").is_file():
        base = locate_base(folder)
        own = card_field(folder, "license")
        licence = own if own and is_noncommercial(own) else base.licence
        checkpoint = replace(
            base, origin=f"{base.origin} + {origin}", licence=licence, adapter=folder
        )
    else:
        stored = read_json(folder / "config.json")
        if not stored:
            raise ExportError(
                f"{name} has no config.json or {ADAPTER_CONFIG}. "
                f"Give a folder that save_pretrained wrote."
            )
        family, config = read_config(stored, name)
        if to_export:
            refuse_unexportable(family, name)
        checkpoint = Checkpoint(
            origin=origin,
            licence=entry.licence if entry else _licence(folder, config),
            folder=folder,
            config=config,
            family=family,
        )
    # Weights come last, so that a model which will be refused is not fetched first.
    if not is_local and not any(_download(name, _SAFE_WEIGHTS).glob("*.safetensors")):
        _download(name, _PICKLED_WEIGHTS)
    return checkpoint


def unmergeable_config(folder: Path) -> str | None:
    return next((name for name in UNMERGEABLE if (folder / name).is_file()), None)


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file, or an empty one where there is no file."""
    if not path.is_file():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise ExportError(f"{path} is not a JSON object: {error}") from error


def locate_base(adapter: Path, config: str = ADAPTER_CONFIG) -> Checkpoint:
    name = read_json(adapter / config).get(BASE_NAME)
    remedy = f"Set {BASE_NAME} in {adapter / config} to its hub id or folder."
    if not name:
        raise ExportError(f"The adapter {adapter} does not name its base model. {remedy}")
    # A relative path was relative to where training ran, which is usually above the adapter.
    places = [Path(name), *(parent / name for parent in adapter.resolve().parents)]
    folder = next((place for place in places if (place / "config.json").is_file()), None)
    if folder is None and (Path(name) / ADAPTER_CONFIG).is_file():
        raise ExportError(f"The base of the adapter {adapter} is itself an adapter. {remedy}")
    try:
        return locate(str(folder or name))
    except ExportError as error:
        raise ExportError(f"The base of the adapter {adapter}: {error} {remedy}") from error


def _download(hub_id: str, patterns: list[str]) -> Path:
    if not sys.stderr.isatty() and not are_progress_bars_disabled():
        disable_progress_bars()
    try:
        return Path(hub.snapshot_download(hub_id, allow_patterns=patterns, ignore_patterns="*/*"))
    except (OSError, HFValidationError) as error:
        raise ExportError(
            f"{hub_id} is no folder, no name that `edgemt models` lists, and could not be "
            f"fetched from the Hugging Face Hub: {str(error).strip().splitlines()[0]}"
        ) from error


def _licence(folder: Path, config: Mapping[str, Any]) -> str:
    """From the model card or, for a fine-tune, from the catalogue's entry for its base."""
    # transformers 5 saves neither the card nor the base's name, but NLLB's tokenizer gives it away.
    tokenizer = read_json(folder / "tokenizer_config.json")
    is_nllb = "Nllb" in str(tokenizer.get("tokenizer_class") or config.get("tokenizer_class"))
    base = find_entry("nllb" if is_nllb else str(config.get("_name_or_path")))
    return card_field(folder, "license") or (base.licence if base else UNKNOWN_LICENCE)


def card_field(folder: Path, key: str) -> str | None:
    """A field of the model card's front matter."""
    try:
        value = (hub.metadata_load(folder / "README.md") or {}).get(key)
    except Exception:  # noqa: BLE001  (no card, or one of the errors of YAML)
        return None
    return ", ".join(value) if isinstance(value, list) else value and str(value)
