"""What each adapter made of the check sentences at export, and whether this processor agrees."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgemt.bundle import Bundle
from edgemt.checks import CheckSentence
from edgemt.engines.base import Engine, Floats
from edgemt.engines.onnx.engine import OnnxEngine
from edgemt.engines.onnx.layout import adapter_file

_CHECKS = "checks.json"


def record_checks(
    engine: OnnxEngine, folder: Path, adapter: str, sentences: Sequence[CheckSentence]
) -> None:
    log_probs = _log_probs(engine, adapter, sentences).astype(float).round(5).tolist()
    adapter_file(folder, adapter, _CHECKS).write_text(json.dumps(log_probs), "utf-8")


def adapter_gaps(
    engine: Engine, bundle: Bundle, sentences: Sequence[CheckSentence]
) -> dict[str, float]:
    """For each adapter, the mean distance of its log-probabilities from the recorded ones."""
    assert isinstance(engine, OnnxEngine)
    gaps = {}
    for adapter in bundle.manifest.adapters:
        recorded = json.loads(adapter_file(bundle.path / "onnx", adapter, _CHECKS).read_bytes())
        gaps[adapter] = float(np.abs(_log_probs(engine, adapter, sentences) - recorded).mean())
    return gaps


def _log_probs(engine: OnnxEngine, adapter: str, sentences: Sequence[CheckSentence]) -> Floats:
    return np.concatenate([engine.score_pair(sentence.forced, adapter) for sentence in sentences])
