"""Writes a trained model so that edgemt-export, transformers and peft all load it as it is."""

import shutil
from pathlib import Path
from typing import Any

import peft
from huggingface_hub import ModelCardData

from edgemt_export.checkpoints.locate import UNKNOWN_LICENCE, read_json
from edgemt_export.checkpoints.routes import Pair, t5_prompts
from edgemt_trainer.folders import write_json
from edgemt_trainer.task import Task

_TOKENIZER_FILES = (
    "*.model",
    "*.spm",
    "*vocab.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "tokenizer*.json",
)


def save_model(model: Any, task: Task, folder: Path) -> None:
    checkpoint, codec = task.checkpoint, task.codec
    is_marian = checkpoint.family.name == "marian"
    changes_config = codec.is_new and not is_marian
    if isinstance(model, peft.PeftModel):
        model.peft_config["default"].base_model_name_or_path = task.base
        model.save_pretrained(
            str(folder / "adapter" if changes_config else folder), save_embedding_layers=False
        )
        # An adapter has no config of its own in which to record a new pair.
        model = model.merge_and_unload() if changes_config else None
    if model is not None:
        if changes_config:
            _record_pair(model, task)
        model.save_pretrained(folder)
    for pattern in _TOKENIZER_FILES:
        for file in checkpoint.tokenizer_folder.glob(pattern):
            shutil.copyfile(file, folder / file.name)
    if is_marian:  # Its languages may have been only in the base's name.
        config = read_json(folder / "tokenizer_config.json")
        if codec.is_new or not (config.get("source_lang") and config.get("target_lang")):
            config |= {"source_lang": codec.pair.source, "target_lang": codec.pair.target}
            write_json(folder / "tokenizer_config.json", config)
    (folder / "README.md").write_text(_model_card(task), "utf-8")


def _record_pair(model: Any, task: Task) -> None:
    pair, forced = task.codec.pair, task.codec.marks.forced
    if forced:  # The base, like mBART-50 many-to-one, always forced another language.
        model.generation_config.forced_bos_token_id = forced[0]
        return
    prompts = {**t5_prompts(task.checkpoint, Pair()), **t5_prompts(task.checkpoint, pair)}
    tasks = dict(task.checkpoint.config.get("task_specific_params") or {})
    for (source, target), prompt in prompts.items():
        name = f"translation_{source}_to_{target}"
        tasks[name] = tasks.get(name, {}) | {"prefix": prompt}
    model.config.task_specific_params = tasks


def _model_card(task: Task) -> str:
    """The exporter reads the licence from here."""
    checkpoint, pair = task.checkpoint, task.codec.pair
    header = ModelCardData(
        license=None if checkpoint.licence == UNKNOWN_LICENCE else checkpoint.licence,
        base_model=None if Path(task.base).is_absolute() else task.base,
        pipeline_tag="translation",
    )
    return (
        f"---\n{header.to_yaml()}\n---\n\n"
        f"{checkpoint.origin}, fine-tuned from {pair.source} to {pair.target} with edgemt.\n"
        f"The terms of that model apply, and so may those of the training text.\n"
    )
