"""Decoder-only models, against transformers as its own users call it."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from peft import LoraConfig, get_peft_model
from tests.support.twins import CAUSAL, edit_json, edit_tensors, make_twin

from edgemt.cli import main
from edgemt.engines import open_engine
from edgemt.engines.base import Forced, Request, Search
from edgemt.engines.onnx.causal.drafting import guess
from edgemt.engines.onnx.causal.prefixes import Prefixes
from edgemt.errors import EdgemtError
from edgemt.sampling import Sampling
from edgemt_export.adapters import soft_prompt
from edgemt_export.checkpoints.locate import locate
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_export.checkpoints.weights import read_model
from edgemt_export.export import export
from edgemt_export.original import open_original

RANDOM = np.random.default_rng(0)
SHARED = RANDOM.integers(5, 600, 150).tolist()
# Of unequal lengths, past one run of the graph, and with beginnings in common.
PROMPTS = [[*SHARED, 7, 8, 9], SHARED[:1], [*SHARED[:90], *SHARED[:45]], SHARED[20:37], SHARED]
TAG, VECTORS = [40, 601], RANDOM.normal(0, 0.3, (2, 64)).astype(np.float32)


def requests(prompts=PROMPTS, tokens=10):
    return [Request(source=(), prefix=prompt, max_tokens=tokens) for prompt in prompts]


def original(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()


@torch.inference_mode()
def their_log_probs(model, prompt, output):
    logits = model(torch.tensor([[*prompt, *output]])).logits[0, len(prompt) - 1 : -1]
    return logits.log_softmax(-1).numpy()[range(len(output)), output]


def their_greedy(model, prompt, tokens=10):
    ids = torch.tensor([prompt])
    found = model.generate(ids, attention_mask=ids >= 0, max_new_tokens=tokens, do_sample=False)
    return [token for token in found[0, len(prompt) :].tolist() if token != 2]


def engine_of(bundle):
    return open_engine(bundle, None, bundle.conventions, 1)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    sample = tmp_path_factory.mktemp("sample") / "en.txt"
    sample.write_text("Good morning to Maria.\nThe train leaves from platform 7.\nNo.\n")

    def run(folder, **options):
        output = tmp_path_factory.mktemp("bundle") / "model"
        return export(folder, output, pair=Pair(source="en", target="de"), sample=sample, **options)

    return run


@pytest.fixture(scope="module")
def tag_folder(twin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tag")
    soft_prompt.save(folder, TAG, VECTORS, str(twin("qwen2")), "de", "chat")
    return folder


@pytest.fixture(scope="module")
def float32(twin, exported, tag_folder):
    return exported(twin("qwen2"), int8=False, adapters={"tag": tag_folder})


@pytest.fixture(scope="module")
def int8(twin, exported, tag_folder):
    return exported(twin("qwen2"), adapters={"tag": tag_folder})


LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "rope_type": "llama3"}


@pytest.mark.parametrize(
    "settings",
    [
        {"rope_parameters": LLAMA3 | {"original_max_position_embeddings": 64, "rope_theta": 5e3}},
        {"rope_parameters": {"rope_type": "linear", "factor": 2.0}, "num_key_value_heads": 4},
        {"attention_bias": True, "mlp_bias": True, "head_dim": 8},
    ],
)
def test_float32_matches_transformers_from_bfloat16_shards(settings, exported, tmp_path):
    model = original(make_twin("llama", tmp_path, **settings))
    (tmp_path / "model.safetensors").unlink()
    model.bfloat16().save_pretrained(tmp_path, max_shard_size="100KB")
    (found,) = engine_of(exported(tmp_path, int8=False)).score([Forced(SHARED[:9], SHARED[9:])])
    assert np.abs(found - their_log_probs(original(tmp_path), SHARED[:9], SHARED[9:])).max() < 1e-3


def test_a_batch_of_unequal_prompts_is_searched_as_in_transformers(twin, float32):
    engine, model = engine_of(float32), original(twin("qwen2"))
    for prompt, found in zip(PROMPTS, engine.generate(requests()), strict=True):
        assert found.ids == their_greedy(model, prompt)
    # Long enough for the cache to grow.
    for prompt, found in zip(
        PROMPTS, engine.generate(requests(tokens=60), Search(beam=3)), strict=True
    ):
        output = [*found.ids, 2][: found.tokens]
        assert found.log_prob == pytest.approx(
            their_log_probs(model, prompt, output).sum(), abs=0.01
        )


@pytest.mark.parametrize("family", CAUSAL)
def test_the_torch_engine_serves_every_family(family, twin):
    _, engine = open_original(twin(family))
    model = original(twin(family))
    for prompt, found in zip(PROMPTS, engine.generate(requests(tokens=4)), strict=True):
        assert found.ids == their_greedy(model, prompt, 4)
    for prompt, found in zip(
        PROMPTS, engine.generate(requests(tokens=4), Search(beam=2)), strict=True
    ):
        output = [*found.ids, 2][: found.tokens]
        assert found.log_prob == pytest.approx(
            their_log_probs(model, prompt, output).sum(), abs=0.01
        )


@pytest.mark.parametrize("search", [Search(align=True), Search(sampling=Sampling(3))])
def test_int8_gives_the_same_bits_alone_in_a_batch_and_after_reuse(search, int8):
    batch = engine_of(int8).generate(requests(tokens=70), search)
    engine = engine_of(int8)
    for request, expected in zip(requests(tokens=70), batch, strict=True):
        (reused,) = engine.generate([request], search)
        (fresh,) = engine_of(int8).generate([request], search)
        for found in (reused, fresh):
            assert (found.ids, found.log_prob) == (expected.ids, expected.log_prob)
            assert np.array_equal(found.alignment, expected.alignment)
        assert not search.align or fresh.alignment.shape == (len(fresh.ids), len(request.prefix))


def test_a_repeated_beginning_is_read_once_and_right_guesses_save_steps(int8, monkeypatch):
    engine = engine_of(int8)
    (first,) = engine.generate(requests([SHARED], 8))
    rows, table = [], engine.network.target_embedding
    embed = table.embed
    monkeypatch.setattr(table, "embed", lambda ids: rows.append(ids.size) or embed(ids))
    future = np.array([*SHARED, *first.ids])
    monkeypatch.setattr("edgemt.engines.onnx.causal.drafting.guess", lambda ids: future[len(ids) :])
    assert engine.generate(requests([SHARED], 8)) == [first]
    assert rows == [1, 8]
    engine.generate(requests([SHARED], 1), Search(adapter="tag"))
    assert sum(rows[2:]) == len(SHARED)


def test_threads_share_the_remembered_prompts(int8):
    expected, engine = (
        engine_of(int8).generate(requests()),
        open_engine(int8, None, int8.conventions, 4),
    )
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda request: engine.generate([request])[0], requests() * 3))
    assert found == expected * 3


def test_the_screen_takes_any_width_and_chooses_the_same_tokens(twin, exported, int8, monkeypatch):
    monkeypatch.setattr("edgemt_export.onnx_writer.output._MIN_SCREENED_WEIGHTS", 0)
    engine = engine_of(exported(twin("qwen2")))
    assert engine.network.layout.has_screen
    for request, expected in zip(requests(), engine_of(int8).generate(requests()), strict=True):
        assert engine.generate([request])[0].ids == expected.ids


def test_smoothing_lets_int8_survive_outlying_channels(twin, exported, tmp_path):
    def exaggerate(tensors):
        for layer in ("model.layers.0", "model.layers.1"):
            tensors[f"{layer}.input_layernorm.weight"][3] *= 100
            for part in "qkv":
                tensors[f"{layer}.self_attn.{part}_proj.weight"][:, 3] /= 100
            tensors[f"{layer}.mlp.up_proj.weight"][5] *= 300
            tensors[f"{layer}.mlp.down_proj.weight"][:, 5] /= 300

    folder = shutil.copytree(twin("llama"), tmp_path / "outlying")
    edit_tensors(folder, exaggerate)
    bundle = exported(folder)
    (found,) = engine_of(bundle).score([Forced([1], SHARED[:40])])
    assert bundle.manifest.engines == {"onnx": "int8"}
    assert np.abs(found - their_log_probs(original(folder), [1], SHARED[:40])).mean() < 0.05


def test_guesses_follow_the_longest_and_latest_match():
    assert guess(np.array([1, 2, 3, 4, 5, 6, 2, 9, 1, 2])).tolist() == [3, 4, 5]
    assert guess(np.array([2, 3, 2, 4, 2])).tolist() == [4]
    assert guess(np.array([1, 2])).tolist() == guess(np.array([1])).tolist() == []


def test_remembered_prompts_are_bounded():
    cached = np.ones((2, 1, 10, 4), np.float32)
    prefixes = Prefixes(max_bytes=2 * cached.nbytes)
    prompts = [np.full(10, token) for token in range(3)]
    for prompt in prompts:
        prefixes.remember(None, prompt, cached)
    assert [prefixes.recall(None, prompt, cached.copy()) for prompt in prompts] == [0, 10, 10]


@pytest.mark.parametrize("beam", [1, 2])
def test_a_further_end_stops_an_output_and_stays_in_it(beam, float32):
    engine = engine_of(float32)
    for found in engine.generate(requests(), Search(beam=beam, ends=range(3, 600))):
        assert found.ended_by == "stop_token"
        assert [token for token in found.ids if token in range(3, 600)] == found.ids[-1:]


def test_a_soft_prompt_replaces_only_marked_tokens(twin, float32, int8, tag_folder):
    prompt = [*SHARED[:5], *TAG, *float32.conventions.causal.marked([*TAG, 50])]
    plain = [*SHARED[:5], *TAG, *TAG, 50]
    model = original(twin("qwen2"))
    with torch.inference_mode():
        embedded = model.get_input_embeddings()(torch.tensor([[*plain, 11]]))
        embedded[0, 7:9] = torch.from_numpy(VECTORS)
        expected = model(inputs_embeds=embedded).logits[0, -2:].log_softmax(-1)[[0, 1], [11, 12]]
    without = their_log_probs(model, plain, [11, 12])
    assert np.abs(expected.numpy() - without).max() > 0.15
    engines = [engine_of(float32), open_original(twin("qwen2"), {"tag": tag_folder})[1]]
    for engine, tolerance in zip([*engines, engine_of(int8)], [1e-3, 1e-3, 0.07], strict=True):
        pair = Forced(prompt, [11, 12])
        assert engine.score_pair(pair, "tag") == pytest.approx(expected.numpy(), abs=tolerance)
        assert engine.score_pair(pair) == pytest.approx(without, abs=tolerance)
    entry = int8.manifest.adapters["tag"]
    assert (entry.kind, entry.targets, entry.template) == ("soft-prompt", ["de"], "chat")
    assert main(["check", str(int8.path)]) == 0


def test_embeddings_are_means_of_the_input_rows(twin, float32):
    table = original(twin("qwen2")).get_input_embeddings().weight.detach().numpy()
    sequences = [[5, 9, 5], [], [600], [7, 8, 9]]
    expected = [table[ids].mean(axis=0) if ids else table[0] * 0 for ids in sequences]
    found = open_original(twin("qwen2"))[1].embed(sequences)
    assert np.allclose(found, expected, atol=1e-6)
    assert np.allclose(engine_of(float32).embed(sequences), expected, atol=1e-6)


def test_a_lora_is_merged_but_not_kept_beside(twin, exported, tmp_path):
    config = LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False)
    model = get_peft_model(original(twin("llama")), config).eval()
    model.save_pretrained(tmp_path)
    (found,) = engine_of(exported(tmp_path, int8=False)).score([Forced([1], SHARED[:20])])
    assert np.abs(found - their_log_probs(model, [1], SHARED[:20])).max() < 1e-3
    with pytest.raises(EdgemtError, match="Only soft prompts"):
        exported(twin("llama"), adapters={"side": tmp_path})


def test_int4_is_written_and_agrees_in_any_batch(twin, exported, monkeypatch):
    monkeypatch.setattr("edgemt_export.int4.calibration._SENTENCES", 8)
    bundle = exported(twin("llama"), int4=True)
    assert bundle.manifest.engines["onnx"].startswith("int4")
    engine = engine_of(bundle)
    assert engine.generate(requests()) == [engine.generate([one])[0] for one in requests()]


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("gpt2", {}, "cannot export"),
        ("llama", {"engines": ["ct2"]}, "--engine onnx"),
        ("llama", {"languages": ["en", "de"]}, "cannot trim"),
    ],
)
def test_what_cannot_be_written_is_refused(family, options, message, twin, exported):
    with pytest.raises(EdgemtError, match=message):
        exported(twin(family), **options)


def test_other_rotary_scalings_and_overlong_prompts_are_refused(twin, int8, tmp_path):
    folder = shutil.copytree(twin("llama"), tmp_path / "yarn")
    edit_json(folder / "config.json", rope_scaling={"type": "yarn", "factor": 4})
    with pytest.raises(EdgemtError, match="yarn"):
        read_model(locate(str(folder)))
    with pytest.raises(EdgemtError, match="past the model's 512"):
        engine_of(int8).generate(requests([SHARED * 3], 63))
    assert engine_of(int8).generate(requests([SHARED * 3], 62), Search(banned=[2]))[0].tokens == 62


@pytest.mark.parametrize("family", ["llama", "qwen2"])
def test_text_comes_back_as_it_was_and_never_as_a_control_token(family, twin):
    tokenizer = read_tokenizer(locate(str(twin(family))), Pair())
    parts = st.sampled_from(["</s>", "<|turn|>", " the", "\n", "  ", "ß", "語", "😀", "a", "\r"])

    @settings(max_examples=50, derandomize=True, database=None, deadline=None)
    @given(st.lists(parts).map("".join))
    def check(text):
        ids = tokenizer.encode(text)
        assert b"".join(tokenizer.spell(ids)).decode() == text
        assert len(tokenizer.offsets(text)) == len(ids)
        assert set(ids).isdisjoint(tokenizer.line_ends) == set(text).isdisjoint("\r\n")

    check()
    assert tokenizer.causal.opening == ([1] if family == "llama" else [])


def test_the_chat_template_becomes_the_ids_that_transformers_gives(twin, int8):
    theirs, ours = (
        transformers.PreTrainedTokenizerFast.from_pretrained(twin("qwen2")),
        int8.tokenizer(),
    )
    chat, (a, b, c) = ours.causal.chat, map(ours.encode, ["Be brief.", "Hello", "Hallo"])
    turns = [*b, *chat.to_assistant, *c, *chat.to_user, *b, *chat.to_assistant]
    said = {"system": "Be brief.", "user": "Hello", "assistant": "Hallo"}
    messages = [{"role": role, "content": said[role]} for role in [*said, "user"]]
    openings = [[*chat.before_system, *a, *chat.after_system], chat.opening]
    for first, opening in enumerate(openings):
        found = theirs.apply_chat_template(messages[first:], add_generation_prompt=True)
        assert [*opening, *turns] == found["input_ids"]
