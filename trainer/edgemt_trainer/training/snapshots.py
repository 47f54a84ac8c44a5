"""What a killed run goes on from. Trainer's own checkpoints can be caught half written."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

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
        best = self._best(progress)
        if progress.best_step == progress.steps:
            self._write(best, dict(self.weights))
        state = {"weights": dict(self.weights), "optimizer": self.optimizer.state_dict()}
        self._write(self.folder / LATEST, state | {"progress": asdict(progress)})
        for outdated in set(self.folder.glob("best-*.pt")) - {best}:
            outdated.unlink()

    def resume(self) -> Progress | None:
        if not (self.folder / LATEST).is_file():
            return None
        state = torch.load(self.folder / LATEST, map_location="cpu", weights_only=True)
        self._assign(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        return Progress(**state["progress"])

    def restore_best(self, progress: Progress) -> None:
        self._assign(torch.load(self._best(progress), map_location="cpu", weights_only=True))

    def _best(self, progress: Progress) -> Path:
        return self.folder / f"best-{progress.best_step}.pt"

    @staticmethod
    def _write(path: Path, content: object) -> None:
        with replacing(path) as draft, draft.open("wb") as file:
            torch.save(content, file)

    @torch.no_grad()
    def _assign(self, stored: Mapping[str, torch.Tensor]) -> None:
        for name, weight in self.weights.items():
            weight.copy_(stored[name])
