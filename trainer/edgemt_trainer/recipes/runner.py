"""Runs the steps of a recipe that are not finished."""

import json
import multiprocessing
import os
import signal
import threading
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict
from pathlib import Path

from edgemt.console import note
from edgemt.errors import EdgemtError, InputError
from edgemt_export.checkpoints.locate import read_json
from edgemt_trainer.folders import claimed, write_json
from edgemt_trainer.recipes.kinds import KINDS
from edgemt_trainer.recipes.recipe import Step


def run_steps(steps: Sequence[Step], folder: Path) -> Iterator[str]:
    """Yields each step's outcome. A step is due if its options, or a step it needs, are new."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise InputError("A recipe runs in one process. Use torchrun with finetune or sweep.")
    stamps: dict[str, str] = {}
    with claimed(folder, {"command": "run"}):
        for number, step in enumerate(steps, 1):
            path = folder / ".finished" / f"{step.name}.json"
            record = read_json(path)
            inputs = [step.kind, asdict(step.options), [stamps[name] for name in step.needs]]
            key = json.dumps(inputs, default=str)
            is_finished = record.get("key") == key and step.options.output.exists()
            note(f"Step {number} of {len(steps)}: {step.name}{', finished already' * is_finished}")
            if not is_finished:
                path.unlink(missing_ok=True)
                record = {"key": key, "stamp": uuid.uuid4().hex, "outcome": _run(step)}
                write_json(path, record)
            stamps[step.name] = record["stamp"]
            yield f"[{step.name}]\n{record['outcome']}"


def _run(step: Step) -> str:
    kind = KINDS[step.kind]
    try:
        if not kind.trains:
            return kind.run(step.options)
        # In a fresh process, no earlier step counts towards the peak memory.
        with ProcessPoolExecutor(1, _fresh_processes(), initializer=_end_with_parent) as pool:
            return pool.submit(kind.run, step.options).result()
    except BrokenProcessPool:
        cause = "its process was killed, perhaps for lack of memory. Run again to resume."
    except EdgemtError as error:
        cause = str(error)
    raise EdgemtError(f"Step {step.name}: {cause}")


def _fresh_processes() -> multiprocessing.context.BaseContext:
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    multiprocessing.set_forkserver_preload(["edgemt_trainer.finetune"])  # Import torch only once.
    return multiprocessing.get_context("forkserver")


def _end_with_parent() -> None:
    """Or a killed recipe would train on, and hold its step's folder."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
