"""What the torch engine does beyond plain search."""

import pytest
import torch
from tests.support import parity
from tests.support.twins import make_twin

from edgemt import Sampling, Stop
from edgemt.engines.base import Search
from edgemt.errors import StoppedError
from edgemt_export.export import export
from edgemt_export.original import TorchEngine


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    root = tmp_path_factory.mktemp("original")
    folder = make_twin("mbart50", root / "twin", init_std=0.3)
    (root / "sample.txt").write_text("Good morning.")
    bundle = export(folder, root / "bundle", int8=False, sample=root / "sample.txt")
    tokenizer, onnx = parity.load(bundle.path, "onnx")
    original = TorchEngine(parity.original(folder), tokenizer.conventions)
    return original, onnx, parity.requests_for(tokenizer, parity.SENTENCES)


def ids_of(hypotheses):
    return [list(found.ids) for found in hypotheses]


def test_samples_are_those_of_the_onnx_engine(engines):
    original, onnx, requests = engines
    search = Search(sampling=Sampling(3, temperature=2))
    drawn, expected = original.generate(requests, search), onnx.generate(requests, search)
    assert ids_of(drawn) == ids_of(expected) != ids_of(original.generate(requests))
    for ours, theirs in zip(drawn, expected, strict=True):
        assert ours.log_prob == pytest.approx(theirs.log_prob, abs=2e-3)


@pytest.mark.parametrize("beam", [1, 2])
def test_a_search_stops_in_the_middle(engines, beam):
    (original, _, requests), stop, steps = engines, Stop(), []
    decoder = original._model.get_decoder()
    with (
        decoder.register_forward_hook(lambda *_: steps.append(stop.cancel())),
        pytest.raises(StoppedError),
    ):
        original.generate(requests, Search(beam=beam, stop=stop))
    assert len(steps) == 1


def test_a_batch_that_does_not_fit_is_halved(engines):
    original, _, requests = engines

    def run_out(module, inputs, states):
        if len(states.last_hidden_state) > 2:
            raise torch.OutOfMemoryError

    expected = original.generate(requests)
    with original._model.get_encoder().register_forward_hook(run_out):
        assert ids_of(original.generate(requests)) == ids_of(expected)
