import functools
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import peft
import pytest
import torch
from tests.support import parity
from tests.support.twins import edit_json, edit_tensors, make_twin

from edgemt import Translator
from edgemt.bundle import Bundle
from edgemt.cli import main as edgemt
from edgemt.engines import open_engine
from edgemt.engines.base import Forced, Search
from edgemt.errors import InputError
from edgemt_export.adapters import bottleneck
from edgemt_export.adapters.folders import record_base
from edgemt_export.export import export

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PAIR = Forced([40, 41, 42, 43, 2], [50, 51, 52, 53, 54, 2])
NAMES = ("wide", "narrow", "neck", "bare-neck")


def torch_scores(model):
    return parity.log_probs(model.eval(), PAIR.source, PAIR.target)


@torch.no_grad()
def disturb(model):
    torch.manual_seed(0)
    for tensor in model.parameters():
        tensor += tensor.requires_grad * 0.1 * torch.randn_like(tensor)


def save_lora(base, folder, **options):
    torch.manual_seed(0)  # peft starts from random matrices.
    model = peft.get_peft_model(parity.original(base), peft.LoraConfig(lora_alpha=6, **options))
    disturb(model)
    model.save_pretrained(folder)
    return torch_scores(model)


def save_bottleneck(base, folder, *options):
    model = parity.original(base)
    bottleneck.attach(model, *options)
    disturb(model)
    bottleneck.save(model, folder, str(base))
    return torch_scores(model)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """`trained(family)` is a folder with a base and four adapters, and torch's scores for each."""

    @functools.cache
    def make(family):
        root = tmp_path_factory.mktemp(family)
        base = make_twin(family, root / "base", init_std=0.2)
        return root, {
            None: torch_scores(parity.original(base)),
            "wide": save_lora(
                base, root / "wide", target_modules="all-linear", rank_pattern={"k(_proj)?": 3}
            ),
            "narrow": save_lora(base, root / "narrow", r=1, target_modules=r".*\.v(_proj)?"),
            "neck": save_bottleneck(base, root / "neck", 6),
            "bare-neck": save_bottleneck(base, root / "bare-neck", 1, False),
        }

    return make


@pytest.fixture(scope="module")
def marian(trained):
    """Its folder also has the int8 bundles `plain` and, with every adapter, `full`."""
    root, _ = trained("marian")
    export(root / "base", root / "plain")
    export(root / "base", root / "full", adapters={name: root / name for name in NAMES})
    return root


def scores(bundle, adapter):
    return parity.load(bundle, "onnx")[1].score_pair(PAIR, adapter)


@pytest.mark.parametrize("family", ["t5", "flan-t5", "marian", "mbart50"])
def test_float32_matches_torch(trained, family, tmp_path):
    root, expected = trained(family)
    adapters = {name: root / name for name in NAMES}
    bundle = export(root / "base", tmp_path / "out", int8=False, adapters=adapters)
    for name in expected:
        assert scores(bundle.path, name) == pytest.approx(expected[name], abs=1e-3), name
        assert name is None or abs(expected[name] - expected[None]).max() > 0.01


def test_a_bottleneck_starts_as_the_base_and_loads_as_saved(trained):
    root, expected = trained("t5")
    fresh, loaded = parity.original(root / "base"), parity.original(root / "base")
    added = bottleneck.attach(fresh, 4)
    assert {each for each in fresh.parameters() if each.requires_grad} == set(added.parameters())
    assert np.array_equal(torch_scores(fresh), expected[None])
    bottleneck.load(loaded, root / "neck")
    assert np.array_equal(torch_scores(loaded), expected["neck"])


def test_a_bottleneck_follows_a_balanced_last_layer(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("edgemt_export.checked.quantize", lambda model, **_: model)
    root, expected = trained("marian")
    bundle = export(root / "base", tmp_path / "out", adapters={"neck": root / "neck"})
    assert scores(bundle.path, "neck") == pytest.approx(expected["neck"], abs=5e-3)


def test_joins_a_4_bit_base(tmp_path):
    base = make_twin("t5", tmp_path / "base", d_model=128, d_ff=128, d_kv=32, num_layers=1)
    expected = save_lora(base, tmp_path / "run", target_modules="all-linear")
    bundle = export(base, tmp_path / "out", int4=True, adapters={"a": tmp_path / "run"})
    assert "int4" in bundle.manifest.engines["onnx"]
    adapted, plain = (abs(scores(bundle.path, name) - expected).mean() for name in ("a", None))
    assert adapted < plain / 3


def test_joins_a_trimmed_base(trained, tmp_path):
    root, _ = trained("mbart50")
    options = {"int8": False, "adapters": {"wide": root / "wide"}}
    found = []
    for languages in ((), ("en", "de")):
        bundle = export(root / "base", tmp_path / "out", languages=languages, **options)
        tokenizer, engine = parity.load(bundle.path, "onnx")
        (request,) = parity.requests_for(tokenizer, ["Thank you."])
        ids = [*request.prefix, *tokenizer.encode("Danke."), *tokenizer.encode("Guten Morgen")]
        # Trimming changes the softmax's sum, but not how tokens compare.
        log_probs = engine.distributions(Forced(request.source, ids), "wide")[:, ids]
        found.append(log_probs - log_probs[:, :1])
    assert found[1] == pytest.approx(found[0], abs=1e-4)


def test_the_base_keeps_its_bits(marian):
    assert np.array_equal(scores(marian / "full", None), scores(marian / "plain", None))


@pytest.mark.parametrize("beam", [1, 3])
def test_threads_and_batches_change_no_bit(marian, beam):
    tokenizer, _ = parity.load(marian / "full", "onnx")
    engine = open_engine(Bundle.open(marian / "full"), "onnx", tokenizer.conventions, 4)
    requests = parity.requests_for(tokenizer, parity.SENTENCES, max_tokens=8)
    searches = [Search(adapter=name, beam=beam) for name in (None, *NAMES)]
    alone = [[engine.generate([one], search)[0] for one in requests] for search in searches]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda search: engine.generate(requests, search), searches * 2))
    assert together == alone * 2
    assert len({found[0].log_prob for found in alone}) == len(searches)


def test_adds_to_a_bundle_and_replaces_by_name(marian, command, tmp_path, capsys):
    bundle = shutil.copytree(marian / "plain", tmp_path / "bundle")
    assert command(bundle, "--adapter", f"a={marian}/wide", f"b={marian}/neck")[0] == 0
    status, messages = command(bundle, "--adapter", f"a={marian}/narrow")
    assert status == 0 and "earlier adapter a was replaced" in messages
    for name, same in {"a": "narrow", "b": "neck", None: None}.items():
        assert np.array_equal(scores(bundle, name), scores(marian / "full", same))
    assert b"ffn.in/down" not in (bundle / "onnx/adapted-decoder.onnx").read_bytes()
    assert edgemt(["check", str(bundle)]) == 0
    assert "adapter b: ok" in capsys.readouterr().out
    (bundle / "onnx/adapter-b.npy").write_bytes(b"cut short")
    assert edgemt(["check", str(bundle)]) == 2


def test_a_bottleneck_exported_alone_is_the_default(marian, tmp_path):
    def result(bundle, **options):
        found = Translator(bundle, **options).translate("Good morning.", raw=True)
        return found.text, found.confidence

    alone = result(export(marian / "neck", tmp_path / "out").path)
    assert alone == result(marian / "full", adapter="neck") != result(marian / "full")


def test_an_unknown_adapter_is_an_error(marian):
    with pytest.raises(InputError, match="no adapter 'law'"):
        scores(marian / "full", "law")


def test_knows_a_base_by_its_weights(marian, command, refusal, tmp_path):
    other = shutil.copytree(marian / "base", tmp_path / "base")
    adapter = shutil.copytree(marian / "neck", tmp_path / "neck")
    edit_json(adapter / "bottleneck.json", base_model_name_or_path=str(other))
    adding = marian / "plain", "--adapter", f"a={adapter}", "-o", tmp_path / "out"
    assert command(*adding)[0] == 0
    edit_tensors(other, lambda tensors: tensors["model.decoder.layers.1.fc2.weight"].mul_(1.01))
    assert "made for another base" in refusal(*adding)
    assert "made for another base" in refusal(marian / "base", "--adapter", f"a={adapter}")
    record_base(adapter)
    shutil.rmtree(other)
    assert "made for another base" in refusal(*adding)
    (adapter / "base.json").unlink()
    assert "by name only" in command(*adding)[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("base --adapter ../up={0}/wide", "cannot name an adapter"),
        ("base --adapter base={0}/wide", "cannot name an adapter"),
        ("base --adapter {0}/wide", "NAME=PATH"),
        ("base --adapter a={0}/wide --adapter a={0}/neck", "Two adapters"),
        ("base --adapter a={0}/base", "not an adapter's folder"),
        ("base --adapter a={0}/wide --engine all", "merged LoRA only"),
        ("neck --engine ct2", "merged LoRA only"),
        ("plain", "a bundle already"),
        ("plain --adapter a={0}/wide --float32", "only --adapter"),
        ("full --adapter WIDE={0}/wide", "only in case"),
    ],
)
def test_refuses_by_name(marian, arguments, cause, refusal):
    model, *rest = (word.format(marian) for word in arguments.split())
    assert cause in refusal(marian / model, *rest)


def test_a_refusal_leaves_the_bundle_as_it_was(marian, refusal, tmp_path):
    bundle = shutil.copytree(marian / "plain", tmp_path / "home/bundle")
    adapter = shutil.copytree(marian / "neck", tmp_path / "neck")
    edit_json(adapter / "languages.json", targets=["de-AT"])
    assert "both for de" in refusal(bundle, "--adapter", f"a={adapter}", f"b={adapter}")
    edit_json(adapter / "languages.json", targets=["ja"])
    assert "does not translate into" in refusal(bundle, "--adapter", f"a={adapter}")
    (adapter / "languages.json").unlink()
    cut = {"decoder.0.up.bias": torch.zeros(3)}
    edit_tensors(adapter, lambda tensors: tensors.update(cut), "bottleneck.safetensors")
    assert "at decoder.0" in refusal(bundle, "--adapter", f"a={adapter}")
    save_lora(marian / "base", tmp_path / "dora", target_modules=["fc1"], use_dora=True)
    assert "To merge it" in refusal(bundle, "--adapter", f"a={tmp_path}/dora")
    assert list(bundle.parent.iterdir()) == [bundle]
    assert Bundle.open(bundle).manifest == Bundle.open(marian / "plain").manifest
