"""A bundle's check sentences: what float32 made of them, and whether this processor agrees."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from edgemt.bundle import Bundle
from edgemt.engines.base import Engine, Forced

CHECKS = "checks.json"


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckSentence:
    source: str
    target: str
    text: str
    # The float32 model's greedy output: as text, as ids, and the log-probability of each id.
    translation: str
    source_ids: Sequence[int]
    target_ids: Sequence[int]
    log_probs: Sequence[float]

    @property
    def forced(self) -> Forced:
        return Forced(self.source_ids, self.target_ids)


@dataclass(frozen=True, slots=True)
class Checks:
    sentences: Sequence[CheckSentence]
    # Each engine's `gap` on the machine that exported it.
    gaps: Mapping[str, float]

    @classmethod
    def load(cls, bundle: Bundle) -> "Checks":
        bundle.verify(CHECKS)
        fields = json.loads((bundle.path / CHECKS).read_bytes())
        return cls([CheckSentence(**sentence) for sentence in fields["sentences"]], fields["gaps"])

    def save(self, folder: Path) -> None:
        (folder / CHECKS).write_text(json.dumps(asdict(self), ensure_ascii=False), "utf-8")

    def allowed_gap(self, engine: str) -> float:
        """Another processor rounds differently, but not much worse."""
        return 1.5 * self.gaps[engine] + 0.005


def gap(engine: Engine, sentences: Sequence[CheckSentence]) -> float:
    """The mean distance of the engine's log-probabilities from float32's, per token."""
    found = np.concatenate(engine.score([sentence.forced for sentence in sentences]))
    expected = np.concatenate([sentence.log_probs for sentence in sentences])
    return float(np.abs(found - expected).mean())
