"""float32 bundles against transformers' own tokenizer, `generate` and forward pass."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from tests.support import parity
from tests.support.hub import fetch
from tests.support.twins import FAMILIES, edit_json, edit_tensors, make_twin

from edgemt.engines import ENGINES
from edgemt.engines.base import Forced, Search
from edgemt_export.export import export

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

# How each family's model card asks for English to German: a prompt, or a source and target code.
PROMPTS = {"madlad": "<2de> ", "marian-multi": ">>deu<< "} | dict.fromkeys(
    ["t5", "flan-t5", "mt5"], "translate English to German: "
)
CODES = {
    "m2m100": ("en", "__de__"),
    "nllb": ("eng_Latn", "deu_Latn"),
    "mbart50": ("en_XX", "de_DE"),
}
LONG = " ".join(parity.SENTENCES * 2)
LIVELY = {"init_std": 0.25}  # At the usual 0.02, a twin all but ignores its source.
UNEVEN = LIVELY | {"encoder_attention_heads": 2, "decoder_attention_heads": 8}
ODD = LIVELY | {"d_model": 33, "encoder_attention_heads": 3, "decoder_attention_heads": 1}


def check(folder, family, tmp_path):
    bundle = export(folder, tmp_path / "bundle", int8=False, engines=ENGINES)
    compare(bundle.path, folder, family, [*parity.SENTENCES, LONG], beam=1)


def compare(bundle, folder, family, texts, beam):
    model, theirs = parity.original(folder), transformers.AutoTokenizer.from_pretrained(folder)
    prefix = []
    if family in CODES:
        theirs.src_lang = CODES[family][0]
        prefix = [theirs.convert_tokens_to_ids(CODES[family][1])]
    sources = [theirs(PROMPTS.get(family, "") + text).input_ids for text in texts]
    # Unequal limits make sentences leave a batch at different steps, as twins seldom end one.
    limits = [30 - 4 * index if beam == 1 else 40 for index in range(len(texts))]
    outputs = [
        model.generate(
            torch.tensor([source]),
            max_new_tokens=len(prefix) + limit,
            num_beams=beam,
            forced_bos_token_id=prefix[0] if prefix else None,
            forced_eos_token_id=None,
            use_cache=not _deeper(model),
        )[0, 1:].tolist()
        for source, limit in zip(sources, limits, strict=True)
    ]
    scores = [parity.log_probs(model, *pair) for pair in zip(sources, outputs, strict=True)]
    # Past the last of T5's position buckets, on both sides.
    rng = np.random.default_rng(0)
    far = Forced([*rng.integers(5, 200, 170).tolist(), sources[0][-1]], list(range(205, 5, -1)))

    for name in ENGINES:
        tokenizer, engine = parity.load(bundle, name)
        requests = parity.requests_for(tokenizer, texts)
        assert [list(request.source) for request in requests] == sources
        requests = [replace(it, max_tokens=n) for it, n in zip(requests, limits, strict=True)]
        search = Search(beam=beam, banned=tokenizer.conventions.banned)
        for size in (1, 2, len(texts)):
            batches = [requests[at : at + size] for at in range(0, len(texts), size)]
            found = [it for batch in batches for it in engine.generate(batch, search)]
            for hypothesis, ids, score in zip(found, outputs, scores, strict=True):
                ending = [tokenizer.conventions.end] * (hypothesis.ended_by == "end_token")
                assert [*prefix, *hypothesis.ids, *ending] == ids, name
                assert hypothesis.log_prob == pytest.approx(score[len(prefix) :].sum(), abs=2e-3)
        pairs = [*map(Forced, sources, outputs), far]
        expected = [*scores, parity.log_probs(model, far.source, far.target)]
        for ours, score in zip(engine.score(pairs), expected, strict=True):
            np.testing.assert_allclose(ours, score, atol=1e-3, err_msg=name)


def _deeper(model):
    """The cache of transformers fails where T5's decoder is deeper than its encoder."""
    return getattr(model.config, "num_decoder_layers", 0) > getattr(model.config, "num_layers", 0)


@pytest.mark.parametrize("family", FAMILIES)
def test_twin(family, tmp_path):
    check(make_twin(family, tmp_path / "twin", **LIVELY), family, tmp_path)


@pytest.mark.parametrize(
    ("family", "shape"),
    [
        ("t5", {"num_layers": 3, "num_decoder_layers": 1, "d_kv": 16, "num_heads": 3}),
        ("flan-t5", {"num_layers": 1, "num_decoder_layers": 3, "d_kv": 5}),
        ("mt5", {"relative_attention_num_buckets": 16, "relative_attention_max_distance": 40}),
        ("marian", UNEVEN | {"encoder_layers": 3, "decoder_layers": 1}),
        ("marian", ODD | {"scale_embedding": False, "activation_function": "gelu"}),
        ("marian", LIVELY | {"tie_word_embeddings": False}),
        ("m2m100", UNEVEN | {"encoder_layers": 1, "decoder_layers": 3, "decoder_ffn_dim": 24}),
        ("m2m100", ODD),
        ("mbart50", UNEVEN | {"tie_word_embeddings": False, "activation_function": "gelu"}),
    ],
)
def test_unusual_shape(family, shape, tmp_path):
    check(make_twin(family, tmp_path / "twin", **shape), family, tmp_path)


def test_marian_starts_from_a_trained_pad_row_and_never_writes_it(tmp_path):
    def train_pad(tensors):
        tensors["model.shared.weight"][-1] = torch.linspace(-1, 1, 32)
        tensors["final_logits_bias"][0, -1] = 6

    folder = make_twin("marian", tmp_path / "twin", **LIVELY)
    edit_tensors(folder, train_pad)
    check(folder, "marian", tmp_path)


def test_nllb_legacy_behaviour(tmp_path):
    folder = make_twin("nllb", tmp_path / "twin", **LIVELY)
    edit_json(folder / "tokenizer_config.json", legacy_behaviour=True)
    check(folder, "nllb", tmp_path)


@pytest.mark.parametrize(
    ("hub_id", "beams"), [("google-t5/t5-small", [1, 4]), ("google/flan-t5-small", [1])]
)
def test_real_weights(hub_id, beams, tmp_path):
    folder, sample = fetch(hub_id), tmp_path / "sample.txt"
    sample.write_text("Good morning.")  # A short self-check.
    bundle = export(folder, tmp_path / "bundle", int8=False, engines=ENGINES, sample=sample)
    for beam in beams:
        compare(bundle.path, folder, "t5", parity.SENTENCES[:3], beam)
