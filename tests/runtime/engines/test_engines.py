"""What all three engines promise, and what only the ONNX engine's int8 does."""

import functools
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from tests.support import parity
from tests.support.twins import edit_tensors, make_twin

from edgemt.engines import ENGINES, open_engine
from edgemt.engines.base import Forced, Request, Search
from edgemt_export.export import export
from edgemt_export.original import TorchEngine

TEXTS = [*parity.SENTENCES, " ".join(parity.SENTENCES), "Good evening.", "Thank them."]
every_engine = pytest.mark.parametrize("name", [*ENGINES, "torch"])
both_searches = pytest.mark.parametrize("beam", [1, 3])


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """Has a forced prefix, and ends some of its outputs by itself."""
    folder = make_twin("mbart50", tmp_path_factory.mktemp("twin"), init_std=0.3)
    edit_tensors(folder, lambda tensors: tensors["final_logits_bias"][0, 2].fill_(3))
    return folder


@pytest.fixture(scope="module")
def load(checkpoint, tmp_path_factory):
    """`load(name)` is a float32 engine with two workers, and requests for it."""
    bundle = export(checkpoint, tmp_path_factory.mktemp("bundle"), int8=False, engines=ENGINES)
    tokenizer = bundle.tokenizer()

    @functools.cache
    def open_one(name):
        if name == "torch":
            engine = TorchEngine(parity.original(checkpoint), tokenizer.conventions)
        else:
            engine = open_engine(bundle, name, tokenizer.conventions, 2)
        return engine, parity.requests_for(tokenizer, TEXTS, max_tokens=30)

    return open_one


def ids_of(hypotheses):
    return [list(hypothesis.ids) for hypothesis in hypotheses]


@every_engine
@both_searches
def test_a_hypothesis_has_the_log_prob_of_its_ids(load, checkpoint, name, beam):
    (engine, requests), model = load(name), parity.original(checkpoint)
    hypotheses = engine.generate(requests, Search(beam=beam))
    assert beam > 1 or {found.ended_by for found in hypotheses} == {"end_token", "limit"}
    for request, found in zip(requests, hypotheses, strict=True):
        ended = found.ended_by == "end_token"
        assert ended == (len(found.ids) < request.max_tokens)
        scores = parity.log_probs(
            model, request.source, [*request.prefix, *found.ids, *[2] * ended]
        )
        assert found.log_prob == pytest.approx(scores[1:].sum(), abs=2e-3)


@every_engine
@both_searches
def test_banned_ids_are_never_written(load, name, beam):
    engine, requests = load(name)
    favourites = sorted({ids[0] for ids in ids_of(engine.generate(requests)) if ids})
    found = ids_of(engine.generate(requests, Search(beam=beam, banned=favourites)))
    assert favourites and any(found)
    assert not {token for ids in found for token in ids} & set(favourites)


@every_engine
def test_a_longer_prefix_is_continued(load, name):
    engine, requests = load(name)
    request, whole = max(
        zip(requests, ids_of(engine.generate(requests)), strict=True), key=lambda it: len(it[1])
    )
    resumed = replace(request, prefix=[*request.prefix, *whole[:17]], max_tokens=13)
    assert ids_of(engine.generate([resumed, request])) == [whole[17:], whole]


@every_engine
@both_searches
def test_alignment_is_the_attention_of_transformers(load, checkpoint, name, beam):
    (engine, requests), model = load(name), parity.original(checkpoint)
    model.set_attn_implementation("eager")
    hypotheses = engine.generate(requests, Search(beam=beam, align=True))
    for request, found in zip(requests, hypotheses, strict=True):
        assert found.alignment.shape == (len(found.ids), len(request.source))
        layers = model(
            input_ids=torch.tensor([request.source]),
            decoder_input_ids=torch.tensor([[2, *request.prefix, *found.ids]]),
            output_attentions=True,
        ).cross_attentions
        means = [layer[0].mean(0)[1:-1].detach().numpy() for layer in layers]
        assert any(np.allclose(found.alignment, mean, atol=1e-3) for mean in means)


@every_engine
def test_threads_can_share_an_engine(load, name):
    engine, requests = load(name)
    jobs = [(requests[at : at + 3], Search(beam=1 + at % 2)) for at in range(6)]
    expected = [ids_of(engine.generate(*job)) for job in jobs]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda job: ids_of(engine.generate(*job)), jobs)) == expected


@every_engine
@both_searches
def test_the_models_whole_length_can_be_used(load, name, beam):
    engine, requests = load(name)
    assert engine.generate([]) == []
    assert len(engine.score([Forced(requests[0].source, [engine.conventions.end])])[0]) == 1
    limits = engine.conventions
    source, length = [9] * limits.max_source_tokens, limits.max_target_tokens - 1
    request = Request(source=source, prefix=requests[0].prefix, max_tokens=length)
    (found,) = engine.generate([request], Search(beam=beam, banned=[limits.end]))
    assert (len(found.ids), found.ended_by) == (length, "limit")
    assert len(engine.score([Forced(source, [*found.ids, limits.end])])[0]) == length + 1


@pytest.fixture(scope="module")
def screened(tmp_path_factory):
    """An int8 bundle that is large enough to get the 2-bit screen."""
    folder = tmp_path_factory.mktemp("screened")
    twin = make_twin("marian", folder / "twin", d_model=128, vocab_size=17000, init_std=0.12)
    bundle = export(twin, folder / "bundle").path
    assert (bundle / "onnx/screen.onnx").is_file()
    return bundle


@pytest.fixture
def unscreened(twin_bundle):
    return twin_bundle("flan-t5")


# The screen finds the exact best tokens but estimates their probabilities, on which beams depend.
@pytest.mark.parametrize(("bundle", "beam"), [("screened", 1), ("t5_small", 1), ("unscreened", 3)])
def test_int8_gives_the_same_ids_alone_batched_and_shuffled(request, bundle, beam):
    tokenizer, engine = parity.load(request.getfixturevalue(bundle), "onnx")
    requests, search = parity.requests_for(tokenizer, TEXTS * 2, 20), Search(beam=beam)
    alone = [ids_of(engine.generate([it], search))[0] for it in requests[: len(TEXTS)]] * 2
    assert ids_of(engine.generate(requests, search)) == alone
    order = random.Random(0).sample(range(len(requests)), 11)
    shuffled = engine.generate([requests[index] for index in order], search)
    assert ids_of(shuffled) == [alone[index] for index in order]


@pytest.mark.parametrize("name", ENGINES)
def test_int8_t5_small_translates(t5_small, name):
    tokenizer, engine = parity.load(t5_small, name)
    (found,) = engine.generate(parity.requests_for(tokenizer, ["The house is wonderful."]))
    assert tokenizer.decode(found.ids) == "Das Haus ist wunderbar."
