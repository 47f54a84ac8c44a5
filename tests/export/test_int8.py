import numpy as np
import pytest
import torch
from tests.support import parity
from tests.support.hub import fetch
from tests.support.twins import FAMILIES, edit_tensors, make_twin

from edgemt.checks import Checks
from edgemt.engines import ENGINES
from edgemt_export.errors import ExportError
from edgemt_export.export import export
from edgemt_export.quantize import restored, round_matrix


def error(folder, bundle, engine):
    """The mean distance from transformers' log-probabilities on the check sentences."""
    model, (_, engine) = parity.original(folder), parity.load(bundle.path, engine)
    pairs = [sentence.forced for sentence in Checks.load(bundle).sentences[:6]]
    exact = [parity.log_probs(model, pair.source, pair.target) for pair in pairs]
    return np.abs(np.concatenate(engine.score(pairs)) - np.concatenate(exact)).mean()


@pytest.mark.parametrize(
    ("family", "shape"),
    [
        *((family, {}) for family in FAMILIES),
        ("marian", {"init_std": 0.2}),
        ("mbart50", {"init_std": 0.3}),
        ("t5", {"d_model": 8}),
        ("t5", {"d_model": 33, "d_kv": 5, "d_ff": 17}),
        ("nllb", {"d_model": 128, "vocab_size": 17000}),
    ],
)
def test_a_healthy_twin_has_no_layer_promoted(family, shape, tmp_path):
    folder = make_twin(family, tmp_path / "twin", **shape)
    bundle = export(folder, tmp_path / "bundle", engines=ENGINES)
    assert bundle.manifest.engines == {"onnx": "int8", "ct2": "int8"}
    assert max(error(folder, bundle, engine) for engine in ENGINES) < 0.06


def test_flan_t5_survives_on_both_engines(tmp_path):
    folder = fetch("google/flan-t5-small")
    bundle = export(folder, tmp_path / "bundle", engines=ENGINES)
    assert bundle.manifest.engines == {"onnx": "int8", "ct2": "int8"}
    assert max(error(folder, bundle, engine) for engine in ENGINES) < 0.06


def test_evenly_spread_error_gets_a_warning_and_no_promotion(command, tmp_path):
    folder = make_twin("mbart50", tmp_path / "twin", init_std=0.3, d_model=64)
    status, messages = command(folder)
    assert status == 0
    assert "Warning: int8 moves" in messages and "no layer promoted" in messages


def test_a_model_that_amplifies_all_rounding_is_refused(tmp_path):
    with pytest.raises(ExportError, match="does not survive int8.*--float32"):
        export(make_twin("marian", tmp_path / "twin", init_std=1.0), tmp_path / "bundle")
    assert [path.name for path in tmp_path.iterdir()] == ["twin"]


@pytest.mark.parametrize("stack", ["encoder.block.1.layer.1", "decoder.block.0.layer.2"])
def test_planted_outliers_are_kept_in_float32_or_refused(copy_twin, stack, tmp_path):
    def plant(tensors):  # The float32 model computes the same as before.
        tensors[f"{stack}.DenseReluDense.wi_1.weight"][:3] *= 1000
        tensors[f"{stack}.DenseReluDense.wo.weight"][:, :3] /= 1000

    folder = copy_twin("flan-t5")
    edit_tensors(folder, lambda tensors: tensors["lm_head.weight"].mul_(3))
    edit_tensors(folder, plant)
    bundle = export(folder, tmp_path / "bundle")
    assert bundle.manifest.engines == {"onnx": "int8+float32"}
    assert error(folder, bundle, "onnx") < 0.06
    with pytest.raises(ExportError, match="CTranslate2 does not reproduce.*--engine onnx"):
        export(folder, tmp_path / "ct2", engines=["ct2"])


@pytest.mark.parametrize("bias", [-2.0, -1000.0], ids=["few alive", "all dead"])
def test_sparse_feed_forward(bias, tmp_path):
    def silence(tensors):
        for layer in (0, 1):
            torch.nn.init.constant_(tensors[f"model.decoder.layers.{layer}.fc1.bias"], bias)

    folder = make_twin("m2m100", tmp_path / "twin", init_std=0.2)
    edit_tensors(folder, silence)
    bundle = export(folder, tmp_path / "bundle", engines=ENGINES)
    assert b"Compress" in (bundle.path / "onnx/decoder.onnx").read_bytes()
    assert max(error(folder, bundle, engine) for engine in ENGINES) < 0.03
    tokenizer, engine = parity.load(bundle.path, "onnx")
    requests = parity.requests_for(tokenizer, parity.SENTENCES)
    assert engine.generate(requests) == [engine.generate([it])[0] for it in requests]


@pytest.mark.parametrize("width", [2, 33, 512])
def test_neighbouring_products_fit_in_16_bits(width):
    rng = np.random.default_rng(0)
    weight = np.concatenate(
        [rng.standard_t(2, (500, width)), rng.choice([-1, 1], (50, width)), np.zeros((1, width))]
    ).astype(np.float32)
    matrix = round_matrix(weight)
    pairs = np.pad(matrix.weight.astype(int), [(0, 0), (0, width % 2)]).reshape(len(weight), -1, 2)
    for worst in (pairs.clip(min=0), pairs.clip(max=0)):  # Each input is 0 or 255.
        assert np.abs(255 * worst.sum(axis=2)).max() < 2**15
    assert (np.abs(weight).max(axis=1) / 126 >= np.abs(restored(matrix) - weight).T).all()
