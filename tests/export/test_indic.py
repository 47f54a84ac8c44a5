"""IndicTrans2 from checkpoint to translation, and through fine-tuning."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file
from tests.support import indic, parity
from tests.support.twins import edit_json, edit_tensors

from edgemt import Translator
from edgemt.engines import ENGINES
from edgemt.engines.base import Engine, Forced, Search
from edgemt.tokenizer import Tokenizer
from edgemt_export.checkpoints.locate import locate
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_export.export import export
from edgemt_export.original import TorchEngine, load_original
from edgemt_trainer.cli import main as train
from edgemt_trainer.codec import Codec
from edgemt_trainer.corpora.read import write_corpus

ENGLISH, BENGALI, TAMIL = 4, 6, 7
LARGE_KIND = {"layernorm_embedding": False, "share_decoder_input_output_embed": False}


class Parrot(Engine):
    """Writes what it reads, between two equal vocabularies of which one has the codes too."""

    def generate_batch(self, requests, search):
        self.read = [request.source for request in requests]
        shift = len(indic.CODES)
        return [self.hypothesis([*(n - shift for n in ids[2:-1]), 2], -0.1) for ids in self.read]

    def score_pair(self, pair):
        raise NotImplementedError


def sample_export(folder, output, **options):
    sample = output.with_suffix(".txt")
    sample.write_text("I eat rice.")
    return export(folder, output, sample=sample, **options).path


@pytest.mark.parametrize("settings", [{}, LARGE_KIND])
def test_every_engine_matches_a_plain_forward_pass(settings, tmp_path):
    folder = indic.make_indic_twin(tmp_path / "twin", **settings)
    bundle = sample_export(folder, tmp_path / "bundle", int8=False, engines=ENGINES)
    engines = dict(zip(ENGINES, (parity.load(bundle, name)[1] for name in ENGINES), strict=True))
    tokenizer = parity.load(bundle, "onnx")[0].between("en", "ta")
    engines["torch"] = TorchEngine(load_original(locate(str(folder))), tokenizer.conventions)
    requests = parity.requests_for(tokenizer, ["I eat rice.", "dog"], pair=("en", "ta"))
    assert requests[0].source == (ENGLISH, TAMIL, *indic.ids_of(folder, "SRC", "I eat rice ."), 2)
    far = Forced([*range(4, 100), 2], list(range(140, 3, -1)))
    for name, engine in engines.items():
        expected = indic.log_probs(folder, far.source, far.target)
        np.testing.assert_allclose(engine.score([far])[0], expected, atol=1e-3, err_msg=name)
        for search in (Search(align=True), Search(beam=3)):
            for request, found in zip(requests, engine.generate(requests, search), strict=True):
                ids = [*found.ids, 2][: found.tokens]
                expected = indic.log_probs(folder, request.source, ids).sum()
                assert found.log_prob == pytest.approx(expected, abs=2e-3), name


def test_a_tied_table_may_be_stored_under_either_name(tmp_path):
    folder = indic.make_indic_twin(tmp_path / "twin")
    table = "model.decoder.embed_tokens.weight"
    expected = load_file(folder / "model.safetensors")[table].copy()
    edit_tensors(folder, lambda tensors: tensors.update({"lm_head.weight": tensors.pop(table)}))
    model = load_original(locate(str(folder)))
    assert model.lm_head.weight is model.get_decoder().embed_tokens.weight
    np.testing.assert_array_equal(model.lm_head.weight.detach(), expected)


@pytest.mark.parametrize("sides", [("en", "indic"), ("indic", "en"), ("indic", "indic")])
def test_the_vocabularies_tell_the_direction(sides, tmp_path):
    checkpoint = locate(str(indic.make_indic_twin(tmp_path / "twin", *sides)))
    (route,) = read_tokenizer(checkpoint, Pair()).conventions.routes
    for side, offered in zip(sides, (route.sources, route.targets), strict=True):
        assert set(offered) == {"en"} if side == "en" else "en" not in offered
        assert side == "en" or {"hi", "bn", "ta", "ur", "ks", "ks-Deva"} <= set(offered)


def test_scripts_are_converted_and_protected_text_is_not(tmp_path):
    folder = indic.make_indic_twin(tmp_path / "twin", "indic", "indic")
    read_tokenizer(locate(str(folder)), Pair()).save(tmp_path / "saved")
    tokenizer = Tokenizer.load(tmp_path / "saved")
    engine = Parrot(tokenizer.conventions, workers=1)
    translator = Translator.of_engine(tokenizer, engine)
    for raw in (False, True):
        result = translator.translate("আমি, ভাত খাই।", source="bn", target="ta", raw=raw)
        assert result.text == "ஆமி, பாத காஇ।"
        form = indic.ids_of(folder, "SRC", "आमि , भात खाइ ।")
        assert engine.read == [(BENGALI, TAMIL, *form, 2)]
    kept = "https://example.org/ভাত?a=1,2 খাই भारत"
    result = translator.translate(f"আমি {kept} ভাত।", source="bn", target="ta")
    assert result.text == f"ஆமி {kept.replace('খাই', 'காஇ')} பாத।"


def test_offsets_point_into_the_text_as_given(tmp_path):
    folder = indic.make_indic_twin(tmp_path / "twin", "indic", "en")
    tokenizer = read_tokenizer(locate(str(folder)), Pair()).between("bn", "en")
    text = "(আমি),ভাত।"
    spans = tokenizer.offsets(text)
    assert len(spans) == len(tokenizer.encode(text)) and spans[-1][1] == len(text)
    assert {text[end - 1] for _, end in spans} >= set("(),।")


@pytest.mark.parametrize("method", ["full", "lora"])
def test_a_fine_tune_learns_the_models_form_and_exports(method, tmp_path):
    folder, run = indic.make_indic_twin(tmp_path / "twin"), tmp_path / "run"
    example = Codec(locate(str(folder)), "en", "bn").encode(("I eat rice.", "আমি ভাত খাই।"))
    assert list(example.source[2:-1]) == indic.ids_of(folder, "SRC", "I eat rice .")
    assert list(example.target) == [*indic.ids_of(folder, "TGT", "आमि भात खाइ ।"), 2]

    pairs = [(f"I eat rice {count} times.", f"আমি {count} বার ভাত খাই।") for count in range(24)]
    write_corpus(pairs[4:], tmp_path / "train", "en", "bn")
    write_corpus(pairs[:4], tmp_path / "dev", "en", "bn")
    words = ["finetune", folder, "--from", "en", "--to", "bn", "--method", method, "-o", run]
    words += ["--train", tmp_path / "train", "--dev", tmp_path / "dev", "--batch-size", 10]
    words += ["--checks", 2, "--score-pairs", 0, "--learning-rate", 0.003]
    assert train([str(word) for word in words]) == 0

    bundle = sample_export(run, tmp_path / "bundle", int8=False)
    (tuned,) = parity.load(bundle, "onnx")[1].score([Forced(example.source, example.target)])
    assert tuned.sum() > indic.log_probs(folder, example.source, example.target).sum()
    if method == "full":
        before, after = (load_file(it / "model.safetensors") for it in (folder, run))
        assert {key: it.shape for key, it in after.items()} == {
            key: it.shape for key, it in before.items()
        }
        before, after = (json.loads((it / "config.json").read_bytes()) for it in (folder, run))
        del before["attn_implementation"], before["num_hidden_layers"]
        assert {key: after.get(key) for key in before} == before
        expected = indic.log_probs(run, example.source, example.target)
        np.testing.assert_allclose(tuned, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"rope_args": {"theta": 10000}}, "rotary positions"),
        ({"decoder_normalize_before": False}, "norms after its blocks"),
        ({"encoder_vocab_size": None}, "lacks encoder_vocab_size"),
        ({}, "has no dict.TGT.json"),
    ],
)
def test_refusals(change, named, refusal, tmp_path):
    folder = indic.make_indic_twin(tmp_path / "twin")
    edit_json(folder / "config.json", **change)
    (folder / "dict.TGT.json").unlink()
    assert named in refusal(folder, "--int8")
