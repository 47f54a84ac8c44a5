"""One training run on transformers' Trainer, which brings accumulation, precision and DDP."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.utils.tensorboard.writer import SummaryWriter

from edgemt.console import note
from edgemt.errors import InputError
from edgemt_trainer.options import Training
from edgemt_trainer.training import machine
from edgemt_trainer.training.batches import Batch
from edgemt_trainer.training.course import Course
from edgemt_trainer.training.pilot import Pilot
from edgemt_trainer.training.schedule import Budget
from edgemt_trainer.training.snapshots import Snapshots
from edgemt_trainer.training.tuning import trainable

# The dev loss is taken often, so on a sample that fits the budget.
_DEV_PAIRS_A_MINUTE = {"cpu": 24, "cuda": 500}
_MIN_DEV_PAIRS, _MAX_DEV_PAIRS = 32, 1000


class DivergedError(InputError):
    """Training left no usable weights."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    trainable_parameters: int
    learning_rate: float
    precision: str
    processes: int
    steps: int
    kept_step: int
    pairs: int
    epochs: float
    training_seconds: float
    peak_memory_mb: float
    dev_pairs: int
    dev_loss_before: float
    dev_loss_after: float


def fit(course: Course, options: Training, budget: Budget, work: Path, logs: Path) -> Outcome:
    """Trains the course's model in place, going on from any snapshot in `work`."""
    device, blend, rate = machine.device(), course.blend, course.learning_rate
    precision = machine.choose_precision(options.precision, course.overflows_float16)
    objective = course.objective.to(device)
    weights = trainable(objective.model)
    parameters = sum(weight.numel() for weight in weights.values())
    optimizer = course.optimizer(list(weights.values()))
    affordable = (options.minutes or math.inf) * _DEV_PAIRS_A_MINUTE[device.type]
    dev = course.dev[: int(min(max(affordable, _MIN_DEV_PAIRS), _MAX_DEV_PAIRS))]
    note(
        f"Training {parameters:,} parameters ({options.method}) on {blend.epoch_pairs:,} pairs: "
        f"{device.type}, {precision}, learning rate {rate:g}."
    )
    with ExitStack() as stack:
        board = None if machine.rank() else stack.enter_context(SummaryWriter(str(logs)))
        pilot = Pilot(
            options=options,
            blend=blend,
            batcher=course.batcher,
            peak_rate=rate,
            budget=budget,
            snapshots=Snapshots(work, weights, optimizer),
            memory=stack.enter_context(machine.PeakMemory()),
            dev_loss=partial(_mean_loss, course, course.batcher.plan(dev)),
            log=board.add_scalar if board else lambda *entry: None,
        )
        try:
            _Trainer(objective, pilot, _arguments(options, precision, work)).train()
        except torch.OutOfMemoryError:
            raise InputError(
                "The GPU's memory is full. Lower --batch-tokens and raise --accumulate, or give "
                "--gradient-checkpointing, and use another -o."
            ) from None

    progress = pilot.progress
    kept_step, loss = _keep(pilot)
    if not math.isfinite(loss):
        raise DivergedError(
            f"Training diverged at the learning rate {rate:g}. Use a lower one, and another -o."
        )
    optimizer.state.clear()  # Twice the weights, and accelerate holds on to it.
    return Outcome(
        trainable_parameters=parameters,
        learning_rate=rate,
        precision=precision,
        processes=machine.processes(),
        steps=progress.steps,
        kept_step=kept_step,
        pairs=progress.pairs,
        epochs=progress.pairs / blend.epoch_pairs,
        training_seconds=progress.training_seconds,
        peak_memory_mb=progress.peak_memory_mb,
        dev_pairs=len(dev),
        dev_loss_before=progress.first_loss,
        dev_loss_after=loss,
    )


def _keep(pilot: Pilot) -> tuple[int, float]:
    """Leaves the chosen weights in the first process, and gives their step and dev loss."""
    progress, is_first = pilot.progress, machine.rank() == 0
    if pilot.options.keep == "average":
        if is_first:
            pilot.snapshots.average_with(progress.averaged_steps)
        return progress.steps, machine.agreed(pilot.dev_loss())
    if pilot.options.keep == "last" or not progress.best_step:
        return progress.steps, progress.last_loss
    if progress.best_step != progress.steps and is_first:
        pilot.snapshots.restore(progress.best_step)
    return progress.best_step, progress.best_loss


class _Trainer(transformers.Trainer):
    def __init__(self, objective: torch.nn.Module, pilot: Pilot, arguments: Any) -> None:
        optimizers: Any = pilot.snapshots.optimizer, None
        super().__init__(objective, arguments, callbacks=[pilot], optimizers=optimizers)
        self.remove_callback(transformers.PrinterCallback)
        self._pilot = pilot

    def get_train_dataloader(self) -> Any:
        return self._pilot.inputs()

    def compute_loss(self, model: Any, inputs: Any, *unused: Any, **also_unused: Any) -> Any:
        """Trainer averages a step's batches, so this gives each token of the step equal weight."""
        mean_labels = inputs.pop("mean_labels")
        loss = model(**inputs) / mean_labels
        self._pilot.losses.append(loss.detach())
        return loss


def _arguments(options: Training, precision: str, work: Path) -> Any:
    is_cpu = machine.device().type == "cpu"
    arguments = transformers.TrainingArguments(
        output_dir=str(work),
        use_cpu=is_cpu,
        bf16=precision == "bfloat16",
        fp16=precision == "float16",
        gradient_accumulation_steps=options.accumulate,
        seed=options.seed,
        ddp_find_unused_parameters=False,
        ddp_broadcast_buffers=False,
        # The pilot ends the run, sets the rate, saves and logs.
        max_steps=2**40,
        lr_scheduler_type="constant",
        save_strategy="no",
        logging_strategy="no",
        logging_nan_inf_filter=False,
        report_to="none",
        disable_tqdm=True,
    )
    # Several GPUs are for torchrun. Trainer would otherwise cut each batch up among them.
    arguments._n_gpu = 0 if is_cpu else 1
    return arguments


@torch.no_grad()
def _mean_loss(course: Course, batches: Sequence[Batch]) -> float:
    """Per token, and in float32 whatever accelerate has wrapped around the module's `forward`."""
    objective, batcher = course.objective.eval(), course.batcher
    total = 0.0
    for batch in batches:
        inputs = {name: ids.to(machine.device()) for name, ids in batcher.collate(batch).items()}
        total += type(objective).forward(objective, **inputs).item()
    return total / sum(map(batcher.labels_in, batches))
