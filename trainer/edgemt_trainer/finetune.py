"""One fine-tuning from start to end: score, train, save, score again."""

import shutil
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from edgemt.console import note
from edgemt_export.checkpoints.locate import locate, read_json
from edgemt_trainer.corpora.sets import SPLIT
from edgemt_trainer.folders import REPORT, WORK, claimed, write_json
from edgemt_trainer.options import Finetune
from edgemt_trainer.report import describe, make_report, next_commands
from edgemt_trainer.samples import translate_sets
from edgemt_trainer.saving import save_model
from edgemt_trainer.sweep import best_settings
from edgemt_trainer.task import Task, prepare
from edgemt_trainer.training import machine
from edgemt_trainer.training.course import rehearse
from edgemt_trainer.training.schedule import Budget
from edgemt_trainer.training.stages import train

# Of --minutes, for translating before training. The same again is kept for afterwards.
_SCORING_SHARE = 0.05
# What each stage leaves in the work folder, so that a killed run does not repeat it.
_BEFORE, _TRAINED = "before.json", "trained.json"


def finetune(options: Finetune, started: float | None = None) -> str:
    """Returns the outcome in words. `started` is the `time.monotonic` that --minutes runs from."""
    budget = Budget.of(options.minutes, time.monotonic() if started is None else started)
    if options.settings:
        options = replace(options, **best_settings(options.settings, options.method))
    folder = options.output
    with machine.session():
        task, is_first = prepare(options, options.general), machine.rank() == 0
        rehearse(task, options)
        with claimed(folder, task.identity(options)) if is_first else nullcontext():
            if machine.agreed((folder / REPORT).is_file()):
                note(f"{folder} is finished already.")
            else:
                _run(task, options, budget)
            if not is_first:
                return ""
            shutil.rmtree(folder / WORK, ignore_errors=True)
    return f"{describe(read_json(folder / REPORT))}\n{next_commands(task, options)}"


def _run(task: Task, options: Finetune, budget: Budget) -> None:
    folder, work, is_first = options.output, options.output / WORK, machine.rank() == 0
    if is_first and not (work / _BEFORE).is_file():
        task.sets.save(task.sets.made, folder / SPLIT, options)
        write_json(work / _BEFORE, _translate_before(task, options, budget))
    before = machine.agreed(read_json(work / _BEFORE))

    if not machine.agreed((work / _TRAINED).is_file()):
        budget = replace(budget, reserve_seconds=before["seconds"])
        model, outcome = train(task, options, budget, work, folder / "logs")
        if is_first:
            save_model(model.cpu(), task, options)
            write_json(work / _TRAINED, outcome)
        del model
        machine.release_memory()

    if is_first:
        after = {}
        if sets := {
            role: task.examples(role)[: len(texts)] for role, texts in before["texts"].items()
        }:
            note("Translating with the tuned model.")
            if options.method in ("bottleneck", "soft-prompt"):
                after = translate_sets(task.checkpoint, task.codec, sets, work, adapter=folder)
            else:
                after = translate_sets(locate(str(folder)), task.codec, sets, work)
        report = make_report(task, options, read_json(work / _TRAINED), before["texts"], after)
        write_json(folder / REPORT, report)


def _translate_before(task: Task, options: Finetune, budget: Budget) -> Mapping[str, Any]:
    began, texts = time.monotonic(), {}
    if options.score_pairs:
        note(f"Translating with {task.checkpoint.origin} as it is.")
        roles = [role for role in ("dev", "test", "general") if role in task.encoded]
        sets = {role: task.examples(role)[: options.score_pairs] for role in roles}
        seconds = budget.seconds * _SCORING_SHARE
        texts = translate_sets(task.checkpoint, task.codec, sets, options.output / WORK, seconds)
    return {"texts": texts, "seconds": time.monotonic() - began}
