"""What a killed run goes on from. Trainer's own checkpoints can be caught half written."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from edgemt.files import replacing
from edgemt_trainer.training.schedule import Progress

LATEST = "latest.pt"


@dataclass(frozen=True, slots=True)
class Snapshots:
    folder: Path
    # Only those that learn. The rest comes from the base again.
    weights: Mapping[str, torch.nn.Parameter]
    optimizer: torch.optim.Optimizer

    def save(self, progress: Progress) -> None:
        kept = {self._path(step) for step in (progress.best_step, *progress.averaged_steps)}
        if self._path(progress.steps) in kept:
            self._write(self._path(progress.steps), dict(self.weights))
        state = {"weights": dict(self.weights), "optimizer": self.optimizer.state_dict()}
        self._write(self.folder / LATEST, state | {"progress": asdict(progress)})
        for outdated in set(self.folder.glob("step-*.pt")) - kept:
            outdated.unlink()

    def resume(self) -> Progress | None:
        if not (self.folder / LATEST).is_file():
            return None
        state = _read(self.folder / LATEST)
        self._assign(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        return Progress(**state["progress"])

    def restore(self, step: int) -> None:
        self._assign(_read(self._path(step)))

    @torch.no_grad()
    def average_with(self, steps: Sequence[int]) -> None:
        """Makes the weights the mean of what they are and what they were at `steps`."""
        for count, step in enumerate(steps, 2):
            for name, stored in _read(self._path(step)).items():
                weight = self.weights[name]
                weight.lerp_(stored.to(weight.device), 1 / count)

    def _path(self, step: int) -> Path:
        return self.folder / f"step-{step}.pt"

    @staticmethod
    def _write(path: Path, content: object) -> None:
        with replacing(path) as draft, draft.open("wb") as file:
            torch.save(content, file)

    @torch.no_grad()
    def _assign(self, stored: Mapping[str, torch.Tensor]) -> None:
        for name, weight in self.weights.items():
            weight.copy_(stored[name])


def _read(path: Path) -> Any:
    return torch.load(path, map_location="cpu", weights_only=True)
