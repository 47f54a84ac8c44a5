import peft
import pytest
import torch
from tests.support import parity
from tests.support.twins import edit_json, make_twin

from edgemt.engines.base import Forced
from edgemt_export.export import export

PAIR = Forced([40, 41, 42, 43, 2], [50, 51, 52, 53, 54, 2])


def train(base, folder, **options):
    """Saves an adapter with random weights, and gives peft's model."""
    torch.manual_seed(0)
    settings = {"r": 4, "lora_alpha": 12, "target_modules": "all-linear"} | options
    model = peft.get_peft_model(parity.original(base), peft.LoraConfig(**settings))
    with torch.no_grad():
        for tensor in model.parameters():
            tensor += tensor.requires_grad * 0.08 * torch.randn_like(tensor)
    model.save_pretrained(folder)
    return model.eval()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("t5", {}),
        ("marian", {"use_rslora": True}),
        ("flan-t5", {"use_dora": True}),
        ("nllb", {"use_dora": True, "bias": "lora_only"}),
        ("t5", {"rank_pattern": {"q": 2}, "alpha_pattern": {"wo": 3, r"^decoder\..*\.v": 30}}),
        ("mbart50", {"bias": "all"}),
        ("m2m100", {"modules_to_save": ["final_layer_norm"]}),
        ("marian", {"modules_to_save": ["lm_head"]}),
        ("t5", {"modules_to_save": ["lm_head"]}),
        ("madlad", {"target_modules": ["q", "lm_head"]}),
    ],
)
def test_merges_as_peft_computes(family, options, tmp_path):
    base = make_twin(family, tmp_path / "base", init_std=0.2)
    expected = parity.log_probs(train(base, tmp_path / "run", **options), PAIR.source, PAIR.target)
    unadapted = parity.log_probs(parity.original(base), PAIR.source, PAIR.target)
    _, engine = parity.load(export(tmp_path / "run", tmp_path / "out", int8=False).path, "onnx")
    assert engine.score([PAIR])[0] == pytest.approx(expected, abs=1e-3)
    assert abs(expected - unadapted).max() > 0.05


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("module", ["lm_head", "embed_tokens", "shared"])
def test_refuses_lora_on_tied_embeddings(twin, module, refusal, tmp_path):
    train(twin("t5"), tmp_path / "run", target_modules=["q", module])
    assert "which several layers share" in refusal(tmp_path / "run")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"peft_type": "IA3"}, "of type IA3"),
        ({"init_lora_weights": "pissa"}, "pissa"),
        ({"layer_replication": [[0, 2], [1, 2]]}, "layer_replication"),
        ({"base_model_name_or_path": None}, "does not name its base"),
        ({"base_model_name_or_path": "/no/such/base"}, "Set base_model_name_or_path"),
    ],
)
def test_refuses_by_name(twin, change, cause, refusal, tmp_path):
    train(twin("t5"), tmp_path / "run")
    edit_json(tmp_path / "run/adapter_config.json", **change)
    assert cause in refusal(tmp_path / "run")


def test_refuses_an_adapter_of_another_base(twin, refusal, tmp_path):
    train(make_twin("t5", tmp_path / "wide", d_model=48), tmp_path / "run")
    edit_json(tmp_path / "run/adapter_config.json", base_model_name_or_path=str(twin("t5")))
    assert "has no place in the base model" in refusal(tmp_path / "run")


def test_keeps_the_licence_of_a_base_given_by_a_relative_path(copy_twin, tmp_path):
    train(copy_twin("nllb"), tmp_path / "runs/first")
    edit_json(tmp_path / "runs/first/adapter_config.json", base_model_name_or_path="nllb")
    manifest = export(tmp_path / "runs/first", tmp_path / "out").manifest
    assert (manifest.origin, manifest.licence) == ("nllb + first", "cc-by-nc-4.0")
