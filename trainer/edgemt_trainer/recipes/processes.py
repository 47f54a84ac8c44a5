"""Gives a step a process of its own, so that no other step counts towards its peak memory."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stderr
from pathlib import Path

from edgemt.errors import EdgemtError, needs_extra
from edgemt_trainer.recipes.kinds import KINDS
from edgemt_trainer.recipes.recipe import Step


def run_step(step: Step, jobs: int) -> str:
    """`jobs` steps share the machine."""
    kind = KINDS[step.kind]
    try:
        if kind.is_light:
            return kind.run(step.options)
        with ProcessPoolExecutor(1, _fresh_processes(), initializer=_end_with_parent) as pool:
            return pool.submit(_run, step, jobs).result()
    except BrokenProcessPool:
        cause = "its process was killed, perhaps for lack of memory. Run again to resume."
    except EdgemtError as error:
        cause = str(error)
    raise EdgemtError(f"Step {step.name}: {cause}")


def _run(step: Step, jobs: int) -> str:
    kind = KINDS[step.kind]
    if jobs == 1:
        return kind.run(step.options)
    with needs_extra("train"):
        import torch
    torch.set_num_threads(max(1, torch.get_num_threads() // jobs))
    log = Path(step.options.output.parent, ".logs", f"{step.name}.txt")
    log.parent.mkdir(exist_ok=True)
    with log.open("w", encoding="utf-8") as stream, redirect_stderr(stream):
        return kind.run(step.options)


def _fresh_processes() -> multiprocessing.context.BaseContext:
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    # Otherwise merely asking for a GPU starts CUDA, which does not survive a fork.
    os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    multiprocessing.set_forkserver_preload(["edgemt_trainer.recipes.preload"])
    return multiprocessing.get_context("forkserver")


def _end_with_parent() -> None:
    """Or a killed recipe would train on, and hold its step's folder."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
