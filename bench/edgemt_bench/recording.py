"""Takes down the prompts that a bundle is given, so that a peer can be given the very same."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgemt.bundle import Bundle
from edgemt.console import note
from edgemt.engines import open_engine
from edgemt.engines.base import Engine, Floats, Forced, Hypothesis, Ids, Request, Search
from edgemt_bench.systems import System
from edgemt_bench.testset import TestSet
from edgemt_bench.workers.public import drive_engine


def record_prompts(system: System, data: TestSet, beam: int) -> dict[str, Any]:
    """The part of a peer's job that says what to generate. Its lists go by the test set's rows."""
    note(f"Taking down the prompts of {system.name}")
    bundle = Bundle.open(Path(system.job["folder"]))
    tokenizer = bundle.tokenizer()
    conventions, rows = tokenizer.conventions, data.filled_rows
    assert conventions.causal
    engine = open_engine(bundle, system.job["engine"], conventions, 1)
    recorder = _Recorder(engine, translates=system.job.get("context") == "predicted")
    search = {"beam": beam, "raw": True, "forced_tokens": None}
    translate = drive_engine(tokenizer, recorder, {**data.job, **system.job, **search})
    prompts: list[list[int]] = [[] for _ in data.sentences]
    limits = [0] * len(prompts)
    for row in rows:
        translate([row])
        prompts[row] = conventions.causal.unmarked(recorder.request.prefix)
        limits[row] = recorder.request.max_tokens
    shared = os.path.commonprefix([prompts[row][:-1] for row in rows])
    return {
        "prompts": prompts,
        "limits": limits,
        "shared_tokens": len(shared),
        "ends": [*recorder.search.ends, conventions.end],
    }


class _Recorder(Engine):
    """Keeps the latest request. The model need run only if its outputs go into later prompts."""

    request: Request
    search: Search

    def __init__(self, engine: Engine, translates: bool) -> None:
        super().__init__(engine.conventions, workers=1)
        self._engine, self._translates = engine, translates

    def generate_batch(self, requests: Sequence[Request], search: Search) -> list[Hypothesis]:
        (self.request,), self.search = requests, search
        if self._translates:
            return self._engine.generate(requests, search)
        return [self.hypothesis([self.conventions.end], 0.0)]

    def score_pair(self, pair: Forced) -> Floats:
        return self._engine.score_pair(pair)

    def embedding_rows(self, ids: Ids) -> Floats:
        return self._engine.embedding_rows(ids)
