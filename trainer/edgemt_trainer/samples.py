"""A checkpoint's translations of the held-out sets, as many as the time allows."""

import math
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch

from edgemt.engines import load_engine
from edgemt.engines.base import Engine, Request, Search
from edgemt.limits import output_limit
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.checkpoints.weights import read_model
from edgemt_export.onnx_writer import write_onnx
from edgemt_export.original import TorchEngine, load_original
from edgemt_trainer.codec import Codec, Example
from edgemt_trainer.training import machine

_FIRST_ROUND = 16


def translate_sets(
    checkpoint: Checkpoint,
    codec: Codec,
    sets: Mapping[str, Sequence[Example]],
    scratch: Path,
    seconds: float = math.inf,
) -> dict[str, list[str]]:
    """The bare model's greedy output for a leading part of each set, by role."""
    deadline = time.monotonic() + seconds
    found: dict[str, list[str]] = {role: [] for role in sets}
    longest = max(map(len, sets.values()))
    with _engine(checkpoint, codec, scratch) as engine:
        start, count = 0, longest if seconds == math.inf else _FIRST_ROUND
        began = time.monotonic()
        while start < longest and count >= min(_FIRST_ROUND, longest - start):
            part = [(role, item) for role in sets for item in sets[role][start : start + count]]
            texts = _translate(engine, codec, [example for _, example in part])
            for (role, _), text in zip(part, texts, strict=True):
                found[role].append(text)
            start, now = start + count, time.monotonic()
            count = int(min(longest, (deadline - now) * start / max(now - began, 1e-3)))
    return found


def _translate(engine: Engine, codec: Codec, examples: Sequence[Example]) -> list[str]:
    forced, conventions = codec.marks.forced, codec.conventions
    most = conventions.max_target_tokens - len(forced)
    requests = [
        Request(source=ids, prefix=forced, max_tokens=output_limit(len(ids), most))
        for ids in (list(example.source) for example in examples)
    ]
    hypotheses = engine.generate(requests, Search(banned=conventions.banned))
    return [codec.tokenizer.decode_as_original(hypothesis.ids) for hypothesis in hypotheses]


@contextmanager
def _engine(checkpoint: Checkpoint, codec: Codec, scratch: Path) -> Iterator[Engine]:
    """On a CPU the runtime outruns transformers. In float32, it shows tuning and not rounding."""
    if machine.device().type == "cuda":
        yield TorchEngine(load_original(checkpoint).to(machine.device()), codec.conventions)
        return
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        write_onnx(read_model(checkpoint), Path(folder, "onnx"))
        yield load_engine("onnx", Path(folder, "onnx"), codec.conventions, torch.get_num_threads())
