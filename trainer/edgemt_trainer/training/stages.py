"""A fine-tuning's stages: monolingual text, where there is any, and then the pairs."""

import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from edgemt.console import note
from edgemt_export.checkpoints.locate import read_json
from edgemt_trainer.folders import write_json
from edgemt_trainer.options import Training
from edgemt_trainer.task import MONOLINGUAL, Task
from edgemt_trainer.training import machine
from edgemt_trainer.training.blend import Blend, Share
from edgemt_trainer.training.causal import CausalObjective
from edgemt_trainer.training.course import Course, load_course
from edgemt_trainer.training.loop import Outcome, fit
from edgemt_trainer.training.schedule import Budget
from edgemt_trainer.training.tuning import trainable

# The most of a budget that goes to monolingual text.
_MONOLINGUAL_SHARE = 1 / 3


def train(
    task: Task, options: Training, budget: Budget, work: Path, logs: Path
) -> tuple[Any, dict[str, Any]]:
    """The trained model, and the report's account of its training."""
    course = load_course(task, options)
    if not task.examples(MONOLINGUAL):
        return course.objective.model, asdict(fit(course, options, budget, work, logs))
    record = work / f"{MONOLINGUAL}.json"
    weights = trainable(course.objective.model)
    if not machine.agreed(record.is_file()):
        first = _read_once(course, task, options, budget, (work / MONOLINGUAL, logs / MONOLINGUAL))
        if machine.rank() == 0:
            learnt = {name: weight.tolist() for name, weight in weights.items()}
            write_json(record, {"outcome": asdict(first), "weights": learnt})
    stored = machine.agreed(read_json(record))
    with torch.no_grad():
        for name, weight in weights.items():
            weight.copy_(torch.tensor(stored["weights"][name]))
    note("Now the pairs.")
    first, second = Outcome(**stored["outcome"]), fit(course, options, budget, work, logs)
    whole = replace(
        second,
        dev_loss_before=first.dev_loss_before,
        training_seconds=first.training_seconds + second.training_seconds,
    )
    return course.objective.model, asdict(whole) | {MONOLINGUAL: asdict(first)}


def _read_once(
    course: Course, task: Task, options: Training, budget: Budget, folders: tuple[Path, Path]
) -> Outcome:
    note("First the monolingual text.")
    examples = task.examples(MONOLINGUAL)
    course = replace(
        course,
        objective=CausalObjective(course.objective.model, options.label_smoothing),
        blend=Blend([[Share(examples, len(examples))]]),
    )
    once = replace(options, epochs=1, keep="last", average=Training.average, patience=None)
    seconds = budget.training_seconds_left * _MONOLINGUAL_SHARE
    return fit(course, once, Budget(started=time.monotonic(), seconds=seconds), *folders)
