"""How far along a run is, by its pairs or by its clock, and the learning rate that follows."""

import math
import time
from dataclasses import dataclass, field

_WARMUP_SHARE = 0.05
_MAX_WARMUP_STEPS = 500


@dataclass(frozen=True, slots=True, kw_only=True)
class Budget:
    """The wall time of a whole command."""

    # By `time.monotonic`.
    started: float
    seconds: float
    # What the command needs after training.
    reserve_seconds: float = 0.0

    @classmethod
    def of(cls, minutes: float | None, started: float) -> "Budget":
        return cls(started=started, seconds=60 * (minutes or math.inf))

    @property
    def spent_seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def training_seconds_left(self) -> float:
        return self.seconds - self.spent_seconds - self.reserve_seconds


@dataclass(slots=True, kw_only=True)
class Progress:
    """All that a resumed run needs beside its tensors."""

    steps: int = 0
    pairs: int = 0
    # From 0 to 1.
    done: float = 0.0
    # In steps alone; and in the command as a whole, over all its attempts.
    training_seconds: float = 0.0
    spent_seconds: float = 0.0
    peak_memory_mb: float = 0.0
    checks: int = 0
    checks_without_gain: int = 0
    first_loss: float
    last_loss: float = math.inf
    best_loss: float = math.inf
    best_step: int = 0
    # The checks whose weights go into an average, beside the last.
    averaged_steps: list[int] = field(default_factory=list)

    def advance(self, pairs: int, seconds: float, all_pairs: float, seconds_left: float) -> None:
        """Counts a step. What remains of the schedule is spread over the time that remains."""
        self.steps += 1
        self.pairs += pairs
        self.training_seconds += seconds
        by_clock = self.done + (1 - self.done) * seconds / (seconds + max(seconds_left, 1e-9))
        # Half a step from the deadline, stopping is nearer to it than going on.
        is_late = seconds_left < seconds / 2
        self.done = 1.0 if is_late else min(1.0, max(by_clock, self.pairs / all_pairs))

    def rate_factor(self, warmup_steps: int | None) -> float:
        """Up from nearly nothing, then down in a line to nothing at the end."""
        warmth = (self.steps + 1) / (warmup_steps or _MAX_WARMUP_STEPS)
        if warmup_steps is None:
            warmth = max(warmth, self.done / _WARMUP_SHARE)
        return min(1.0, warmth) * (1 - self.done)
