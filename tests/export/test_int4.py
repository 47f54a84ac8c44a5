import numpy as np
import pytest
from tests.support import parity
from tests.support.twins import edit_tensors, make_twin

from edgemt.checks import Checks
from edgemt_export.checkpoints.locate import locate
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_export.export import export
from edgemt_export.int4 import calibration
from edgemt_export.int4.rounding import round_to_4_bits
from edgemt_export.model import Matrix
from edgemt_export.samples import choose_samples


@pytest.fixture(autouse=True)
def brief_calibration(monkeypatch):
    monkeypatch.setattr(calibration, "_SENTENCES", 16)


def error(folder, bundle):
    """The mean distance from transformers' log-probabilities on the check sentences."""
    model, (_, engine) = parity.original(folder), parity.load(bundle.path, "onnx")
    pairs = [sentence.forced for sentence in Checks.load(bundle).sentences[:4]]
    exact = [parity.log_probs(model, pair.source, pair.target) for pair in pairs]
    return np.abs(np.concatenate(engine.score(pairs)) - np.concatenate(exact)).mean()


@pytest.mark.parametrize(("family", "shape"), [("t5", {}), ("mbart50", {"init_std": 0.08})])
def test_it_is_close_to_transformers_whatever_shares_the_batch(family, shape, tmp_path):
    folder = make_twin(family, tmp_path / "twin", d_model=128, **shape)
    bundle = export(folder, tmp_path / "bundle", int4=True)
    assert bundle.manifest.engines == {"onnx": "int4"}
    assert error(folder, bundle) < 0.15
    tokenizer, engine = parity.load(bundle.path, "onnx")
    requests = parity.requests_for(tokenizer, parity.SENTENCES)
    assert engine.generate(requests) == [engine.generate([it])[0] for it in requests]


def test_a_sensitive_matrix_stays_in_int8(tmp_path):
    def plant(tensors):  # Large weights whose products cancel, as each hidden unit has a double.
        block = "decoder.block.1.layer.2.DenseReluDense"
        inward, outward = tensors[f"{block}.wi.weight"], tensors[f"{block}.wo.weight"]
        inward[32:] = inward[:32]
        large = 40 * outward[:, :32].flip(0)
        outward[:, :32] += large
        outward[:, 32:] -= large

    folder = make_twin("t5", tmp_path / "twin")
    edit_tensors(folder, plant)
    bundle = export(folder, tmp_path / "bundle", int4=True)
    assert bundle.manifest.engines == {"onnx": "int4+int8"}
    assert error(folder, bundle) < 0.15


def test_a_model_that_bears_no_4_bits_is_written_in_int8(command, tmp_path):
    folder = make_twin("mbart50", tmp_path / "twin", init_std=0.3, d_model=64)
    status, messages = command(folder, "--int4")
    assert status == 0 and "does not bear 4 bits" in messages and "onnx int8:" in messages
    assert b"MatMulNBits" not in (tmp_path / "store/twin/onnx/decoder.onnx").read_bytes()


@pytest.mark.parametrize("engine", ["ct2", "all"])
def test_ctranslate2_is_refused(twin, refusal, engine):
    assert "--engine onnx" in refusal(twin("t5"), "--int4", "--engine", engine)


def test_it_beats_plain_rounding_on_inputs_that_it_has_not_seen():
    generator = np.random.default_rng(0)
    weight = generator.standard_normal((40, 128), np.float32)
    weight[0] = weight[:, 5] = 0
    common = generator.standard_normal((2000, 16)) @ generator.standard_normal((16, 128))
    inputs = (common + generator.standard_normal((2000, 128))).astype(np.float32)
    inputs[:, 7] = 0
    rounded = round_to_4_bits(Matrix(weight=weight), inputs[:1000]).matrix
    assert rounded.weight.min() >= -8 and rounded.weight.max() <= 7
    ours = rounded.weight * rounded.blocks.scales.repeat(32, axis=1) * rounded.blocks.input_scales
    steps = (np.abs(weight).reshape(40, 4, 32).max(axis=2) / 7.5 + 1e-9).repeat(32, axis=1)
    plain = np.rint(weight / steps) * steps
    errors = [np.square(inputs[1000:] @ (it - weight).T).mean() for it in (ours, plain)]
    assert errors[0] < errors[1] / 3


def test_the_sentences_of_the_check_are_not_tuned_on(twin):
    tokenizer = read_tokenizer(locate(str(twin("marian"))), Pair())
    lines = [f"Platform {number}." for number in range(70)]
    checked = choose_samples(tokenizer.conventions.routes, [lines])
    sources = calibration.calibration_for(tokenizer, checked, [lines])
    assert [tokenizer.decode(ids) for ids, _ in sources] == lines[64:]
