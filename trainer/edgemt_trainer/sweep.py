"""Tries every point of a grid on a sample of the corpus, and ranks them by dev loss."""

import shutil
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgemt.console import note, table
from edgemt.errors import InputError
from edgemt_export.checkpoints.locate import read_json
from edgemt_trainer.corpora.sets import SPLIT
from edgemt_trainer.folders import REPORT, WORK, claimed, write_json
from edgemt_trainer.options import Method, Sweep
from edgemt_trainer.schema import flag_of
from edgemt_trainer.task import Task, prepare
from edgemt_trainer.training import machine
from edgemt_trainer.training.course import rehearse
from edgemt_trainer.training.loop import DivergedError
from edgemt_trainer.training.schedule import Budget
from edgemt_trainer.training.stages import train
from edgemt_trainer.training.tuning import learning_rate

_DEFAULT_RATE_FACTORS = (1 / 3, 1, 3)


def sweep(options: Sweep, started: float | None = None) -> str:
    """Returns the ranking in words. The trials share --minutes equally, and keep no weights."""
    whole = Budget.of(options.minutes, time.monotonic() if started is None else started)
    folder = options.output
    with machine.session():
        task, is_first = prepare(options), machine.rank() == 0
        usual = learning_rate(task.checkpoint, options)
        rates = [{"learning_rate": float(f"{usual * by:.1g}")} for by in _DEFAULT_RATE_FACTORS]
        points = options.points() if options.grid else rates
        # One share for all, so that the trials are judged on the same dev pairs.
        minutes = options.minutes and options.minutes / len(points)
        trials = [replace(options, minutes=minutes, **point) for point in points]
        for trial in trials:
            rehearse(task, trial)
        with claimed(folder, task.identity(options)) if is_first else nullcontext():
            if is_first:
                task.sets.save(task.sets.made, folder / SPLIT, options)
            seconds = (whole.seconds - whole.spent_seconds) / len(points)
            results: list[dict[str, Any]] = []
            for number, (point, trial) in enumerate(zip(points, trials, strict=True), 1):
                note(f"Trial {number} of {len(points)}: {_flags(point)}")
                results.append({"settings": point} | _try(task, trial, number, seconds))
            ranked = sorted(results, key=lambda trial: trial.get("dev_loss_after", float("inf")))
            if "dev_loss_after" not in ranked[0]:
                raise DivergedError("Every trial diverged. Use lower learning rates.")
            if not is_first:
                return ""
            best = ranked[0]["settings"]
            write_json(folder / REPORT, {"method": options.method, "best": best, "trials": ranked})
            shutil.rmtree(folder / WORK, ignore_errors=True)
    rows = [["settings", "dev loss", "seconds"], *map(_row, ranked)]
    return (
        f"{table(rows)}\n\nThe untuned model's dev loss is {ranked[0]['dev_loss_before']:.4f}.\n"
        f"Next, give edgemt-train finetune: --method {options.method} {_flags(best)}"
    )


def best_settings(folder: Path, method: Method) -> dict[str, Any]:
    report = read_json(folder / REPORT)
    if "best" not in report:
        raise InputError(f"{folder} holds no finished sweep. Run edgemt-train sweep -o {folder}.")
    if report["method"] != method:
        raise InputError(
            f"{folder} holds settings for the method {report['method']}, not {method}. "
            f"Give --method {report['method']}, or another sweep."
        )
    return dict(report["best"])


def _try(task: Task, options: Sweep, number: int, seconds: float) -> dict[str, Any]:
    record = options.output / "trials" / f"{number}.json"
    if machine.agreed(record.is_file()):
        note("Finished already.")
        return read_json(record)
    budget = Budget(started=time.monotonic(), seconds=seconds)
    work, logs = (options.output / name / str(number) for name in (WORK, "logs"))
    try:
        result = train(task, options, budget, work, logs)[1]
    except DivergedError:
        result = {}
    if machine.rank() == 0:
        write_json(record, result)
        shutil.rmtree(work, ignore_errors=True)
    return result


def _row(trial: Mapping[str, Any]) -> list[str]:
    if "dev_loss_after" not in trial:
        return [_flags(trial["settings"]), "diverged", ""]
    loss, seconds = trial["dev_loss_after"], trial["training_seconds"]
    return [_flags(trial["settings"]), f"{loss:.4f}", f"{seconds:.0f}"]


def _flags(point: Mapping[str, Any]) -> str:
    return " ".join(f"{flag_of(name)} {value:g}" for name, value in point.items())
