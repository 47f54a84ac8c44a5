"""The fastest engine for a checkpoint on this machine, without a whole export."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from edgemt.engines import load_engine
from edgemt.engines.base import GREEDY, Engine, Floats, Forced, Hypothesis, Request, Search
from edgemt.limits import output_limit
from edgemt.tokenizer import Conventions
from edgemt_export.adapters import soft_prompt
from edgemt_export.adapters.bottleneck import load as load_bottleneck
from edgemt_export.balance import balance_output
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.checkpoints.weights import read_model
from edgemt_export.onnx_writer import write_onnx
from edgemt_export.original import engine_for, load_original
from edgemt_export.quantize import quantize
from edgemt_trainer.training import machine

_SOFT = "soft"


@contextmanager
def checkpoint_engine(
    checkpoint: Checkpoint,
    conventions: Conventions,
    scratch: Path,
    int8: bool = False,
    adapter: Path | None = None,
) -> Iterator[Engine]:
    """On a CPU the runtime outruns transformers, but it takes no `adapter` without an export.

    That is the folder of a bottleneck or, for a decoder-only model, of a soft prompt.
    """
    if checkpoint.family.is_causal:
        tags = {_SOFT: soft_prompt.read_tag(adapter)} if adapter else {}
        original = load_original(checkpoint).to(machine.device())
        yield _Bounded(engine_for(original, conventions, tags), _SOFT if tags else None)
        return
    if machine.device().type == "cuda" or adapter:
        original = load_original(checkpoint)
        if adapter:
            load_bottleneck(original, adapter)
        yield _Bounded(engine_for(original.to(machine.device()), conventions))
        return
    with scratch_onnx(checkpoint, scratch, int8) as (folder, _):
        yield _Bounded(load_engine("onnx", folder, conventions, torch.get_num_threads()))


@contextmanager
def scratch_onnx(
    checkpoint: Checkpoint, scratch: Path, int8: bool, encoder_states: bool = False
) -> Iterator[tuple[Path, Floats | None]]:
    """A temporary, unchecked ONNX folder, and what int8 has multiplied the decoder's states by."""
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as temporary:
        folder, model = Path(temporary, "onnx"), read_model(checkpoint)
        if int8:
            model = quantize(balance_output(model, keep_tied=True))
        write_onnx(model, folder, encoder_states=encoder_states)
        factors = model.state_factors
        del model
        yield folder, factors


class _Bounded(Engine):
    """Limits each output by its source. A half-trained model often loops to the very end."""

    def __init__(self, engine: Engine, adapter: str | None = None) -> None:
        super().__init__(engine.conventions, workers=1)
        self._engine, self._adapter = engine, adapter

    def generate(self, requests: Sequence[Request], search: Search = GREEDY) -> list[Hypothesis]:
        bounded = [
            replace(each, max_tokens=output_limit(len(each.source or each.prefix), each.max_tokens))
            for each in requests
        ]
        return self._engine.generate(bounded, replace(search, adapter=self._adapter))

    def generate_batch(self, requests: Sequence[Request], search: Search) -> list[Hypothesis]:
        return self.generate(requests, search)

    def score_pair(self, pair: Forced) -> Floats:
        return self._engine.score_pair(pair)
