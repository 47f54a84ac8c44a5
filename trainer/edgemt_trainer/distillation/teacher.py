"""The teacher at work. On a CPU it also shows its states, which saves running it again."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from edgemt.engines.base import Engine, Floats, Hypothesis, Ids, Request, Search
from edgemt.engines.onnx.decoding import Decoding
from edgemt.engines.onnx.engine import OnnxEngine
from edgemt.engines.search import greedy
from edgemt.tokenizer import Conventions
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_trainer.synthesis.engines import checkpoint_engine, scratch_onnx
from edgemt_trainer.training import machine

_RIVALS = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Shown(Hypothesis):
    # `memory` has the encoder's state for each source token. For each output token, `states` has
    # what the output layer read, and `rivals` the likeliest ids.
    arrays: dict[str, NDArray[Any]]


@contextmanager
def teacher_engine(
    teacher: Checkpoint, conventions: Conventions, scratch: Path
) -> Iterator[Engine]:
    if machine.device().type == "cuda":
        with checkpoint_engine(teacher, conventions, scratch) as engine:
            yield engine
        return
    with scratch_onnx(teacher, scratch, int8=True, encoder_states=True) as (folder, factors):
        assert factors is not None
        yield _ShowingEngine(folder, conventions, np.divide(1, factors, dtype=np.float32))


class _ShowingEngine(OnnxEngine):
    def __init__(self, folder: Path, conventions: Conventions, factors: Floats) -> None:
        super().__init__(folder, conventions, torch.get_num_threads())
        self._factors = factors  # They turn the int8 model's states back into the teacher's.
        self._batch = batch = threading.local()
        self.network.observe = lambda outputs: batch.memory.append(outputs["states"])

    def generate_batch(self, requests: Sequence[Request], search: Search) -> list[Hypothesis]:
        self._batch.memory, sources = [], [request.source for request in requests]
        forced = np.array([[self.conventions.start, *request.prefix] for request in requests])
        watched = _Watched(Decoding(self.network, sources, forced, search), len(requests))
        paths = greedy(watched, [request.max_tokens for request in requests], self.conventions.end)
        ends = np.cumsum([len(source) for source in sources])
        memories = np.split(np.concatenate(self._batch.memory), ends[:-1])
        shown: list[Hypothesis] = []
        for path, memory, steps in zip(paths, memories, watched.steps, strict=True):
            states, rivals = map(np.array, zip(*steps, strict=True))
            arrays = {
                "memory": memory.astype(np.float16),
                "states": (states * self._factors).astype(np.float16),
                "rivals": rivals.astype(np.int32),
            }
            found = self.hypothesis(path.ids, path.log_prob)
            shown.append(
                Shown(
                    ids=found.ids, log_prob=found.log_prob, ended_by=found.ended_by, arrays=arrays
                )
            )
        return shown


class _Watched:
    """A Stepper that notes each sentence's state and likeliest tokens at every step."""

    def __init__(self, decoding: Decoding, sentences: int) -> None:
        self._decoding = decoding
        self.steps: list[list[tuple[Floats, Ids]]] = [[] for _ in range(sentences)]
        self._live = self.steps

    def best(self, count: int) -> tuple[Ids, Floats]:
        ids, log_probs = self._decoding.best(_RIVALS)
        states = self._decoding.states[:, 0].copy()
        for steps, state, rivals in zip(self._live, states, ids[:, 0], strict=True):
            steps.append((state, rivals))
        return ids[..., :count], log_probs[..., :count]

    def advance(self, tokens: Ids, parents: Ids | None = None) -> None:
        self._decoding.advance(tokens, parents)

    def keep(self, rows: Ids) -> None:
        self._live = [self._live[row] for row in rows]
        self._decoding.keep(rows)
