"""What edgemt-export reads, what it refuses, and what it leaves behind."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from tests.support import parity
from tests.support.twins import edit_json, edit_tensors

from edgemt.bundle import Bundle
from edgemt.catalog import entries
from edgemt.checks import Checks
from edgemt.routes import describe
from edgemt_export import fidelity
from edgemt_export.checkpoints import locate, weights
from edgemt_export.export import export


def start(preamble, *arguments):
    """The command in a process of its own, where torch and transformers seem not installed."""
    script = (
        "import sys; sys.modules.update(torch=None, transformers=None)\n"
        f"{preamble}\nfrom edgemt_export.cli import main; sys.exit(main())"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(
        [sys.executable, "-c", script, *map(str, arguments)], text=True, **pipes
    )


def assert_scores_like_transformers(bundle, folder):
    sentence = Checks.load(Bundle.open(bundle)).sentences[0]
    expected = parity.log_probs(parity.original(folder), sentence.source_ids, sentence.target_ids)
    _, engine = parity.load(bundle, "onnx")
    assert engine.score([sentence.forced])[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_sharded_half_precision_needs_no_torch(copy_twin, dtype, tmp_path):
    folder = copy_twin("mbart50")
    model = parity.original(folder).to(dtype)
    (folder / "model.safetensors").unlink()
    model.save_pretrained(folder, max_shard_size="40KB")
    assert len(list(folder.glob("*.safetensors"))) > 2
    process = start("", folder, "--float32", "--engine", "all", "-o", tmp_path / "out")
    assert "not compared with transformers" in process.communicate()[1]
    assert process.returncode == 0
    assert_scores_like_transformers(tmp_path / "out", folder)


def test_reads_a_bin_file_with_every_tied_copy(twin, copy_twin, tmp_path):
    folder = copy_twin("marian")
    torch.save(parity.original(folder).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    export(folder, tmp_path / "out", int8=False)
    assert_scores_like_transformers(tmp_path / "out", twin("marian"))
    assert "'train' extra" in start("", folder, "-o", tmp_path / "other").communicate()[1]


def test_a_bin_file_cannot_run_code(copy_twin, refusal, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    folder = copy_twin("t5")
    torch.save(
        load_file(folder / "model.safetensors") | {"x": Trap()}, folder / "pytorch_model.bin"
    )
    (folder / "model.safetensors").unlink()
    assert "more than plain tensors" in refusal(folder)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("family", "change", "cause"),
    [
        ("t5", {"model_type": "whisper"}, "model_type 'whisper'"),
        ("t5", {"d_model": 48}, "shared.weight has the shape"),
        ("t5", {"d_kv": 4}, "SelfAttention.q.weight has the shape (32, 32)"),
        ("t5", {"num_heads": 2, "d_kv": 16}, "relative_attention_bias.weight has the shape"),
        ("t5", {"num_layers": 3}, "lacks encoder.block.2"),
        ("t5", {"num_layers": 1}, "such as encoder.block.1"),
        ("t5", {"vocab_size": 20}, "the model has 20 embeddings"),
        ("t5", {"dense_act_fn": "mish"}, "activation 'mish'"),
        ("marian", {"vocab_size": 9000}, "config.json implies (9000, 32)"),
        ("marian", {"encoder_attention_heads": 5}, "q_proj.weight has the shape"),
        ("mbart50", {"max_position_embeddings": 1024}, "embed_positions.weight has the shape"),
        ("mbart50", {"vocab_size": 250027}, "mBART-25"),
    ],
)
def test_refuses_a_config(copy_twin, refusal, family, change, cause):
    folder = copy_twin(family)
    edit_json(folder / "config.json", **change)
    assert cause in refusal(folder)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("classifier.weight", 1.0),
        ("model.encoder.layers.0.output_adapters.down.weight", 1.0),
        ("model.decoder.layers.1.fc2.bias", float("nan")),
    ],
)
def test_refuses_a_tensor(copy_twin, refusal, name, value):
    folder = copy_twin("marian")
    edit_tensors(folder, lambda tensors: tensors.update({name: torch.full([32], value)}))
    assert name in refusal(folder)


@pytest.mark.parametrize(
    ("family", "file", "content", "cause"),
    [
        ("t5", "spiece.model", None, "has no tokenizer"),
        ("t5", "spiece.model", b"version https://git-lfs", "is no SentencePiece model"),
        ("t5", "spiece.model", b"", "is no SentencePiece model"),
        ("t5", "config.json", None, "has no config.json"),
        ("t5", "config.json", b"{", "is not a JSON object"),
        ("t5", "config.json", b'{"model_type": "t5"}', "lacks vocab_size"),
        ("t5", "model.safetensors", None, "has no weights"),
        ("t5", "model.safetensors", b"version https://git-lfs", "missing or damaged"),
        ("marian", "tokenizer_config.json", None, "Give --from and --to"),
        ("marian", "vocab.json", None, "has no vocab.json"),
        ("m2m100", "vocab.json", None, "has no vocab.json"),
    ],
)
def test_refuses_a_missing_or_broken_file(copy_twin, refusal, family, file, content, cause):
    folder = copy_twin(family)
    (folder / file).unlink()
    if content is not None:
        (folder / file).write_bytes(content)
    assert cause in refusal(folder)


def test_a_misread_checkpoint_is_caught_by_transformers(twin, refusal, monkeypatch):
    monkeypatch.setattr(weights, "_scales_logits", lambda config: False)
    assert "differ from transformers'" in refusal(twin("t5"))


def test_misread_ids_are_caught_by_transformers(twin, refusal, monkeypatch):
    monkeypatch.setattr(fidelity, "_their_ids", lambda *_: [7, 8, 9])
    assert "other ids from transformers" in refusal(twin("t5"))


@pytest.mark.skipif(os.name != "posix", reason="Sends POSIX signals.")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_export_keeps_the_older_bundle(twin, twin_bundle, name, tmp_path):
    output = shutil.copytree(twin_bundle("marian"), tmp_path / "out")
    pause_before_the_end = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from edgemt.bundle import Manifest\n"
        "Manifest.save = lambda *_: (print('ready', flush=True), input())"
    )
    with start(pause_before_the_end, twin("t5"), "-o", output) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(getattr(signal, name))
        assert process.wait(30) == (-signal.SIGKILL if name == "SIGKILL" else 130)
        assert "Traceback" not in process.stderr.read()
    Bundle.open(output).verify()
    assert Bundle.open(output).manifest.family == "marian"
    assert list(tmp_path.glob("[!.]*" if name == "SIGKILL" else "*")) == [output]


def test_replaces_an_older_bundle(twin, twin_bundle, tmp_path):
    output = shutil.copytree(twin_bundle("marian"), tmp_path / "out")
    assert export(twin("t5"), output).manifest.family == "t5"
    assert not (output / "ct2").exists() and list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("file", ["notes.txt", "manifest.json", ".git/HEAD"])
@pytest.mark.parametrize("in_a_bundle", [False, True])
def test_never_replaces_other_files(twin, twin_bundle, refusal, file, in_a_bundle, tmp_path):
    output = tmp_path / "out"
    if in_a_bundle:
        shutil.copytree(twin_bundle("marian"), output)
    (output / file).parent.mkdir(parents=True, exist_ok=True)
    (output / file).write_text('{"name": "mine"}')
    assert "something other than a bundle" in refusal(twin("t5"), "-o", output)
    assert (output / file).read_text() == '{"name": "mine"}'


@pytest.mark.parametrize(
    ("family", "card", "licence"),
    [
        ("nllb", "", "cc-by-nc-4.0"),
        ("t5", "---\nlicense: cc-by-nc-sa-4.0\n---\n", "cc-by-nc-sa-4.0"),
        ("t5", "---\nlicense:\n- mit\n---\n", "mit"),
        ("m2m100", "---\nlicense: [\n---\n", "unknown"),
    ],
)
def test_shows_and_keeps_the_licence(copy_twin, command, family, card, licence, tmp_path):
    folder = copy_twin(family)
    (folder / "README.md").write_text(card)
    _, messages = command(folder)
    bundle = Bundle.open(tmp_path / "store" / family)
    notice = (bundle.path / "NOTICE").read_text()
    assert bundle.manifest.licence == licence and licence in notice
    assert ("non-commercial" in messages) == ("non-commercial" in notice) == ("-nc-" in licence)


def test_a_catalogue_name_fetches_its_model(twin, command, monkeypatch, tmp_path):
    hub = {"Helsinki-NLP/opus-mt-en-de": twin("marian")}
    monkeypatch.setattr(locate.hub, "snapshot_download", lambda hub_id, **_: hub[hub_id])
    assert command("en-de", "--int8")[0] == 0
    manifest = Bundle.open(tmp_path / "store/en-de").manifest
    assert (manifest.origin, manifest.licence) == (*hub, "cc-by-4.0")


def test_catalogue_pairs_agree_with_their_hub_ids():
    for entry in entries():
        if "opus-mt" in entry.hub_id:
            assert entry.hub_id.endswith(f"-{entry.name}")
            assert entry.languages == entry.name.replace("-", " -> ")


def test_checks_on_the_users_sample(twin, command, refusal, tmp_path):
    sample = tmp_path / "sample.txt"
    sample.write_text("\n \n")
    assert "has no text" in refusal(twin("m2m100"), "--sample", sample)
    assert "absent.txt" in refusal(twin("m2m100"), "--sample", tmp_path / "absent.txt")
    lines = ["Wir fahren morgen früh in die Berge.", " ".join(["Das ist ein langer Satz."] * 200)]
    sample.write_text("\n\n".join(lines), "utf-8")
    assert command(twin("m2m100"), "--sample", sample, "-o", tmp_path / "out")[0] == 0
    sentences = Checks.load(Bundle.open(tmp_path / "out")).sentences
    assert [(it.source, it.text) for it in sentences] == [("de", line) for line in lines]


@pytest.mark.parametrize(
    ("family", "options", "pairs"),
    [
        ("t5", [], "en -> de, fr, ro"),
        ("t5", ["--from", "de", "--to", "en", "--prompt", "to English: "], "de -> en"),
        ("marian-multi", [], "en -> de, fr"),
        ("nllb", ["--from", "en", "--to", "zh-TW"], "en -> zh-Hant"),
        ("madlad", [], "* -> de, en, fr, zh, zh-Hant"),
    ],
)
def test_pairs(twin, command, family, options, pairs, tmp_path):
    assert command(twin(family), *options, "-o", tmp_path / "out")[0] == 0
    assert describe(Bundle.open(tmp_path / "out").routes) == pairs


def test_refuses_a_pair_that_the_model_lacks(twin, refusal):
    assert "It has: en -> de, fr, ro" in refusal(twin("t5"), "--to", "ja")


def test_a_model_that_always_forces_one_code_has_one_target(copy_twin, tmp_path):
    folder = copy_twin("mbart50")
    english = json.loads((folder / "config.json").read_bytes())["vocab_size"] - 50
    edit_json(folder / "generation_config.json", forced_bos_token_id=english)
    assert describe(export(folder, tmp_path / "out").routes, most=8) == "52 languages -> en"
