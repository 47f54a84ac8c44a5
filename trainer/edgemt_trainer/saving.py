"""Writes a trained model so that edgemt-export, transformers and peft all load it as it is."""

import shutil
from pathlib import Path
from typing import Any

import peft
from huggingface_hub import ModelCardData

from edgemt_export.adapters import bottleneck, soft_prompt
from edgemt_export.adapters.folders import LANGUAGES, record_base
from edgemt_export.checkpoints.locate import UNKNOWN_LICENCE, Checkpoint, read_json
from edgemt_export.checkpoints.routes import ONLY_PAIR, Pair, t5_prompts
from edgemt_trainer.codec import Codec
from edgemt_trainer.folders import write_json
from edgemt_trainer.options import Training
from edgemt_trainer.prompted import PromptCodec
from edgemt_trainer.task import Task

_TOKENIZER_FILES = (
    "*.model",
    "*.spm",
    "*.jinja",
    "merges.txt",
    "*vocab.json",
    "model.SRC",
    "model.TGT",
    "dict.*.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "tokenizer*.json",
)


def save_model(model: Any, task: Task, options: Training) -> None:
    checkpoint, codec, folder = task.checkpoint, task.codec, options.output
    if options.method == "bottleneck":
        bottleneck.save(model, folder, task.base)
    elif options.method == "soft-prompt":
        assert isinstance(codec, PromptCodec)
        learnt = model.get_input_embeddings()
        vectors, target = learnt.vectors.detach().numpy(), codec.direction.target
        soft_prompt.save(folder, learnt.ids, vectors, task.base, target, codec.prompter.template)
    elif isinstance(model, peft.PeftModel):
        model.peft_config["default"].base_model_name_or_path = task.base
        model.save_pretrained(
            str(folder / "adapter" if task.changes_config else folder), save_embedding_layers=False
        )
        if task.changes_config:  # An adapter has no config of its own in which to record a pair.
            _save_whole(model.merge_and_unload(), task, folder)
    else:
        _save_whole(model, task, folder)
    if not (folder / "config.json").is_file() and checkpoint.family.can_export:
        record_base(folder)
    if options.group:
        write_json(
            folder / LANGUAGES, {"targets": sorted({own.pair.target for own in task.codecs})}
        )
    copy_tokenizer(checkpoint, folder)
    name_marian_languages(checkpoint, codec, folder)
    directions = ", ".join(f"{own.pair.source} to {own.pair.target}" for own in task.codecs)
    write_card(checkpoint, folder, f"fine-tuned from {directions}")


def copy_tokenizer(checkpoint: Checkpoint, folder: Path) -> None:
    for pattern in _TOKENIZER_FILES:
        for file in checkpoint.tokenizer_folder.glob(pattern):
            shutil.copyfile(file, folder / file.name)


def name_marian_languages(checkpoint: Checkpoint, codec: Codec, folder: Path) -> None:
    """They may be new, or have been only in the base's name."""
    if checkpoint.family.name == "marian":
        config = read_json(folder / "tokenizer_config.json")
        if codec.is_new or not (config.get("source_lang") and config.get("target_lang")):
            config |= {"source_lang": codec.pair.source, "target_lang": codec.pair.target}
            write_json(folder / "tokenizer_config.json", config)


def write_card(checkpoint: Checkpoint, folder: Path, change: str) -> None:
    """The exporter reads the licence from here."""
    is_on_hub = checkpoint.origin.count("/") == 1
    header = ModelCardData(
        license=None if checkpoint.licence == UNKNOWN_LICENCE else checkpoint.licence,
        base_model=checkpoint.origin if is_on_hub else None,
        pipeline_tag="translation",
    )
    card = (
        f"---\n{header.to_yaml()}\n---\n\n{checkpoint.origin}, {change} with edgemt.\n"
        f"The terms of that model apply, and so may those of the training text.\n"
    )
    (folder / "README.md").write_text(card, "utf-8")


def _save_whole(model: Any, task: Task, folder: Path) -> None:
    if task.changes_config:
        _record_pairs(model, task)
    if getattr(model.config, ONLY_PAIR, None):  # A student offers only what it last learnt.
        own = [[codec.direction.source, codec.direction.target] for codec in task.codecs]
        setattr(model.config, ONLY_PAIR, own[0] if len(own) == 1 else None)
    model.save_pretrained(folder)


def _record_pairs(model: Any, task: Task) -> None:
    if forced := task.codec.marks.forced:
        # The base, like mBART-50 many-to-one, always forced another language.
        model.generation_config.forced_bos_token_id = forced[0]
        return
    tasks = dict(task.checkpoint.config.get("task_specific_params") or {})
    for pair in (Pair(), *(codec.pair for codec in task.codecs if codec.is_new)):
        for (source, target), prompt in t5_prompts(task.checkpoint, pair).items():
            name = f"translation_{source}_to_{target}"
            tasks[name] = tasks.get(name, {}) | {"prefix": prompt}
    model.config.task_specific_params = tasks
