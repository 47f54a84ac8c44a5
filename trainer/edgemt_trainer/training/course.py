"""What the training loop is given, and how a fine-tuning puts that together."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import transformers

from edgemt.errors import InputError
from edgemt_export.checkpoints.locate import Checkpoint, locate
from edgemt_export.original import load_original
from edgemt_trainer.codec import Codec, Example
from edgemt_trainer.options import Training
from edgemt_trainer.prompted import PromptCodec
from edgemt_trainer.task import Task
from edgemt_trainer.training import machine
from edgemt_trainer.training.batches import Batcher
from edgemt_trainer.training.blend import Blend, blend_of
from edgemt_trainer.training.causal import CausalBatcher, CausalObjective
from edgemt_trainer.training.objective import Objective
from edgemt_trainer.training.tuning import learning_rate, set_dropout, tune

BATCH_TOKENS = {"cpu": 768, "cuda": 8192}
_COMPARED_PAIRS = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class Course:
    # A module that holds the `model` to train, and gives a batch's summed loss.
    objective: Any
    # Takes the weights that learn. A group's `scale` multiplies the rate.
    optimizer: Callable[[list[torch.nn.Parameter]], torch.optim.Optimizer]
    learning_rate: float
    batcher: Batcher
    blend: Blend
    dev: Sequence[Example]
    overflows_float16: bool


def rehearse(task: Task, options: Training) -> None:
    """Tries the options on a model without weights, so that a mistake claims no folder."""
    machine.choose_precision(options.precision, overflows_float16=False)
    config = transformers.AutoConfig.from_pretrained(
        task.checkpoint.folder, trust_remote_code=False
    )
    is_causal = task.checkpoint.family.is_causal
    factory: Any = (
        transformers.AutoModelForCausalLM if is_causal else transformers.AutoModelForSeq2SeqLM
    )
    with torch.device("meta"):
        _tuned(factory.from_config(config, trust_remote_code=False), task, options)
    if options.teacher:
        _check_teacher(locate(options.teacher), task, options)


def load_course(task: Task, options: Training) -> Course:
    machine.release_memory()
    transformers.set_seed(options.seed)
    model = load_merged(task.checkpoint)
    if options.gradient_checkpointing:
        model.activation_checkpointing_enable()
    model = _tuned(model, task, options)
    # Interleaved, so that any leading part has every direction.
    rows = itertools.zip_longest(task.examples("dev"), *(other.dev for other in task.further))
    return Course(
        objective=_objective(model, task, options),
        optimizer=partial(torch.optim.AdamW, weight_decay=options.weight_decay, fused=True),
        learning_rate=learning_rate(task.checkpoint, options),
        batcher=(CausalBatcher if task.checkpoint.family.is_causal else Batcher)(
            pairs=options.batch_size,
            tokens=options.batch_tokens or BATCH_TOKENS[machine.device().type],
            start=task.codec.conventions.start,
            pad=model.config.pad_token_id or 0,
            forced=len(task.codec.marks.forced),
        ),
        blend=blend_of(task, options),
        dev=[example for row in rows for example in row if example],
        overflows_float16=task.checkpoint.family.rms_norm,
    )


def load_merged(checkpoint: Checkpoint) -> Any:
    model = load_original(checkpoint)
    return model.merge_and_unload() if checkpoint.adapter else model


def load_teacher(checkpoint: Checkpoint) -> Any:
    """Without gradients or dropout, in whichever mode the loop puts it."""
    teacher = load_merged(checkpoint).requires_grad_(False)
    set_dropout(teacher, 0.0)
    return teacher


def _tuned(model: Any, task: Task, options: Training) -> Any:
    tag = task.codec.tag if isinstance(task.codec, PromptCodec) else {}
    return tune(model, task.checkpoint.family, options, tag)


def _objective(model: Any, task: Task, options: Training) -> torch.nn.Module:
    if task.checkpoint.family.is_causal:
        return CausalObjective(model, options.label_smoothing)
    teacher = load_teacher(locate(options.teacher)) if options.teacher else None
    weights = {
        loss: getattr(options, f"{loss.replace('-', '_')}_weight") for loss in options.losses
    }
    return Objective(model, options.label_smoothing, weights, teacher)


def _check_teacher(teacher: Checkpoint, task: Task, options: Training) -> None:
    student, codec = task.checkpoint, Codec(teacher, options.source, options.target, options.prompt)
    reads_alike = all(
        codec.encode(pair) == example for pair, example in task.encoded["train"][:_COMPARED_PAIRS]
    )
    if not reads_alike or teacher.vocabulary_size("decoder") != student.vocabulary_size("decoder"):
        raise InputError(
            f"{teacher.origin} and {student.origin} have different vocabularies. Make the student "
            f"with edgemt-train shrink, or learn from the teacher's text with synthesize."
        )
    if "align" in options.losses and teacher.config["d_model"] != student.config["d_model"]:
        raise InputError(
            f"The loss align needs states of one width, which {teacher.origin} and "
            f"{student.origin} lack. Make the student with edgemt-train shrink."
        )
