"""Steers Trainer from step to step: the data, the rate, the checks and the end."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from transformers import TrainerCallback

from edgemt.console import note
from edgemt_trainer.options import Training
from edgemt_trainer.training import machine
from edgemt_trainer.training.batches import Batcher
from edgemt_trainer.training.blend import Blend
from edgemt_trainer.training.schedule import Budget, Progress
from edgemt_trainer.training.snapshots import Snapshots

_DEFAULT_EPOCHS = 3
_NOTE_SECONDS = 15
_SAVE_SECONDS = 600
# Under a time budget, training between two checks lasts at least this many times a check.
_CHECK_SPACING = 10


@dataclass(kw_only=True, eq=False)
class Pilot(TrainerCallback):
    options: Training
    blend: Blend
    batcher: Batcher
    peak_rate: float
    budget: Budget
    snapshots: Snapshots
    memory: machine.PeakMemory
    dev_loss: Callable[[], float]
    # Takes a TensorBoard tag, a value and a step.
    log: Callable[[str, float, int], None]
    progress: Progress = field(init=False)
    # This process's losses since the last progress line.
    losses: list[torch.Tensor] = field(default_factory=list)

    def __post_init__(self) -> None:
        resumed = self.snapshots.resume()
        began = time.monotonic()
        first_loss = self.dev_loss()
        self._loss_seconds = self._check_seconds = time.monotonic() - began
        self.progress = resumed or Progress(first_loss=first_loss)
        if resumed:
            note(f"Resuming after step {resumed.steps}, {resumed.done:.0%} done.")
            self.budget = replace(self.budget, started=self.budget.started - resumed.spent_seconds)
        else:
            note(f"Dev loss before training: {first_loss:.4f}")
            self.log("dev/loss", first_loss, 0)
        if self.budget.training_seconds_left < self._loss_seconds:
            note("Warning: the time is up already, so one step is trained. Raise --minutes.")
        epochs = self.options.epochs or (math.inf if self.options.minutes else _DEFAULT_EPOCHS)
        self._all_pairs = epochs * self.blend.epoch_pairs
        self._step_began = self._checked_at = self._saved_at = self._noted_at = time.monotonic()
        self._step_pairs = 0

    def inputs(self) -> Iterator[dict[str, Any]]:
        """This process's batches. Each process plans them all, so the shares need no messages."""
        width = self.options.accumulate * machine.processes()
        batches = self.blend.batches(self.batcher, self.options.seed)
        passed = 0
        while passed < self.progress.pairs:
            passed += len(next(batches))
        while step := list(itertools.islice(batches, width)):
            self._step_pairs = sum(map(len, step))
            mean_labels = sum(map(self.batcher.labels_in, step)) / width
            for batch in step[machine.rank() :: machine.processes()]:
                yield {**self.batcher.collate(batch), "mean_labels": mean_labels}

    def on_step_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        # Seeded by the step, a resumed run drops out the same units.
        torch.manual_seed(hash((self.options.seed, self.progress.steps, machine.rank())) % 2**63)
        rate = self.peak_rate * self.progress.rate_factor(self.options.warmup_steps)
        for group in self.snapshots.optimizer.param_groups:
            group["lr"] = rate * group.get("scale", 1)
        self.log("train/learning_rate", rate, self.progress.steps + 1)

    def on_step_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        progress, now = self.progress, time.monotonic()
        is_rested = now - self._checked_at >= _CHECK_SPACING * self._check_seconds
        seconds, seconds_left, may_check, must_save = machine.agreed(
            (
                now - self._step_began,
                self.budget.training_seconds_left - self._loss_seconds,
                is_rested or not self.options.minutes,
                now - self._saved_at >= _SAVE_SECONDS,
            )
        )
        progress.advance(self._step_pairs, seconds, self._all_pairs, seconds_left)
        progress.peak_memory_mb = max(progress.peak_memory_mb, self.memory.megabytes)
        is_last, checks_due = progress.done == 1, int(progress.done * self.options.checks)
        is_check = is_last or (may_check and checks_due > progress.checks)
        if is_check:
            progress.checks = checks_due
            is_last |= self._check()
            if self.options.keep == "average" and not is_last:
                kept = [*progress.averaged_steps, progress.steps]
                progress.averaged_steps = kept[1 - self.options.average :]
        elif now - self._noted_at >= _NOTE_SECONDS:
            self._note("")
        if (is_check or must_save) and not is_last:
            self._save()
        self._step_began = time.monotonic()
        if is_check:
            self._checked_at, self._check_seconds = self._step_began, self._step_began - now
        control.should_training_stop = is_last

    def _check(self) -> bool:
        """Takes the dev loss, and says whether to stop early."""
        progress = self.progress
        progress.last_loss = loss = machine.agreed(self.dev_loss())
        progress.checks_without_gain += 1
        if loss < progress.best_loss:
            progress.best_loss, progress.best_step = loss, progress.steps
            progress.checks_without_gain = 0
        self.log("dev/loss", loss, progress.steps)
        self._note(f", dev loss {loss:.4f}")
        if not math.isfinite(loss):
            note("Warning: training diverged, and stops here. Try a lower --learning-rate.")
            return True
        if stops := progress.checks_without_gain == self.options.patience and progress.done < 1:
            note("Stopping early, since the dev loss no longer falls.")
        return stops

    def _save(self) -> None:
        self.progress.spent_seconds = self.budget.spent_seconds
        if machine.rank() == 0:
            self.snapshots.save(self.progress)
        self._saved_at = time.monotonic()

    def _note(self, more: str) -> None:
        progress, loss = self.progress, torch.stack(self.losses).mean().item()
        self.losses.clear()
        self.log("train/loss", loss, progress.steps)
        note(
            f"{progress.done:4.0%}  step {progress.steps}, "
            f"epoch {progress.pairs / self.blend.epoch_pairs:.2f}, "
            f"{progress.pairs / progress.training_seconds:.1f} pairs/s, loss {loss:.4f}{more}"
        )
        self._noted_at = time.monotonic()
