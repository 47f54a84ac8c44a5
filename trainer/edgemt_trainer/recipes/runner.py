"""Runs the steps of a recipe that are not finished."""

import json
import os
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edgemt.console import note
from edgemt.errors import InputError
from edgemt_export.checkpoints.locate import read_json
from edgemt_trainer.folders import claimed, write_json
from edgemt_trainer.recipes.processes import run_step
from edgemt_trainer.recipes.recipe import Step

# Gives the steps, as far as they can be known once the named ones are done.
Plan = Callable[[Collection[str]], Sequence[Step]]
Record = dict[str, Any]


def run_steps(plan: Plan, folder: Path, jobs: int = 1) -> Iterator[str]:
    """Yields each step's outcome. After a failure no step starts, and those that run finish."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise InputError("A recipe runs without torchrun, which is for single commands.")
    steps = plan(())
    stamps: dict[str, str] = {}
    running: dict[Future[Record], Step] = {}
    with claimed(folder, {"command": "run"}), ThreadPoolExecutor(jobs) as pool:
        while len(stamps) < len(steps):
            for step in _ready(steps, stamps, running.values())[: jobs - len(running)]:
                key = _key(step, stamps)
                record = _finished_record(step, key)
                count = f"Step {len(stamps) + len(running) + 1} of {len(steps)}"
                note(f"{count}: {step.name}{', finished already' * bool(record)}")
                running[pool.submit(_record_of, step, key, record, jobs)] = step
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                step = running.pop(future)
                if future.exception() and running:
                    note(f"Step {step.name} failed. Waiting for those that still run.")
                stamps[step.name] = future.result()["stamp"]
                yield f"[{step.name}]\n{future.result()['outcome']}"
                if step.kind == "group":
                    steps = plan(stamps)


def _ready(steps: Sequence[Step], done: Collection[str], running: Collection[Step]) -> list[Step]:
    begun = {*done, *(step.name for step in running)}
    waiting = (step for step in steps if step.name not in begun)
    return [step for step in waiting if all(name in done for name in step.needs)]


def _key(step: Step, stamps: Mapping[str, str]) -> str:
    """A step is due if its options, or a step that it needs, are new."""
    inputs = [step.kind, asdict(step.options), [stamps[name] for name in step.needs]]
    return json.dumps(inputs, default=str)


def _finished_record(step: Step, key: str) -> Record | None:
    record = read_json(_record_path(step))
    return record if record.get("key") == key and step.options.output.exists() else None


def _record_of(step: Step, key: str, record: Record | None, jobs: int) -> Record:
    if record is None:
        _record_path(step).unlink(missing_ok=True)
        record = {"key": key, "stamp": uuid.uuid4().hex, "outcome": run_step(step, jobs)}
        write_json(_record_path(step), record)
    return record


def _record_path(step: Step) -> Path:
    return Path(step.options.output.parent, ".finished", f"{step.name}.json")
