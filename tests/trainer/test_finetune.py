import itertools
import json
import shutil
import subprocess
import sys
import time

import numpy as np
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file
from tests.support.twins import FAMILIES, edit_json

from edgemt import Translator
from edgemt.engines import open_engine
from edgemt.engines.base import Forced
from edgemt_export.checkpoints.locate import locate
from edgemt_export.export import export
from edgemt_export.original import TorchEngine, load_original
from edgemt_trainer import finetune, report
from edgemt_trainer.cli import main
from edgemt_trainer.codec import Codec
from edgemt_trainer.corpora.read import read_corpus
from edgemt_trainer.training import loop, pilot, stages

FAST = ("--learning-rate", 0.01, "--epochs", 1)


def same_weights(one, other, name="adapter_model.safetensors", **tolerance):
    torch.testing.assert_close(load_file(one / name), load_file(other / name), **tolerance)


def forced_pairs(codec, pairs):
    return [Forced(list(item.source), list(item.target)) for item in map(codec.encode, pairs)]


@pytest.mark.parametrize(
    ("family", "method"),
    [*itertools.product(FAMILIES, ["lora", "full"]), ("t5", "freeze"), ("marian", "freeze")],
)
def test_what_is_saved_is_what_was_trained(twin, train, corpus, tmp_path, family, method):
    run = train(twin(family), tmp_path, "--method", method, *FAST)
    assert run["dev_loss_after"] < run["dev_loss_before"]
    checkpoint = locate(str(tmp_path))
    codec = Codec(checkpoint, "en", "de")
    assert not codec.is_new
    dev = forced_pairs(codec, read_corpus(str(corpus / "dev"), "en", "de").pairs)
    scores = TorchEngine(load_original(checkpoint), codec.conventions).score(dev)
    loss = -np.concatenate([row[len(codec.marks.forced) :] for row in scores]).mean()
    assert loss == pytest.approx(run["dev_loss_after"], abs=1e-4)
    assert transformers.AutoTokenizer.from_pretrained(tmp_path)("a house").input_ids


@pytest.mark.parametrize("family", ["t5", "marian", "m2m100", "mbart50"])
def test_adapter_merged_and_export_agree(twin, train, pairs, tmp_path, monkeypatch, family):
    shutil.copytree(twin(family), tmp_path / "base")
    (tmp_path / "base/README.md").write_text("---\nlicense: mit\n---\n")
    monkeypatch.chdir(tmp_path)
    train("base", tmp_path / "run", *FAST, "--lora-modules", "query", "value", "feed-forward")
    monkeypatch.chdir(twin(family))  # From here, the path that was given leads nowhere.
    bundle = export(tmp_path / "run", tmp_path / "bundle", int8=False)
    assert bundle.manifest.licence == "mit"

    base = locate(str(twin(family)))
    codec = Codec(base, "en", "de")
    forced = forced_pairs(codec, pairs[:3])

    def scores(model):
        return np.concatenate(TorchEngine(model, codec.conventions).score(forced))

    adapted = peft.AutoPeftModelForSeq2SeqLM.from_pretrained(tmp_path / "run")
    wanted = scores(adapted)
    exported = np.concatenate(open_engine(bundle, "onnx", codec.conventions, 1).score(forced))
    np.testing.assert_allclose(scores(adapted.merge_and_unload()), wanted, atol=1e-4)
    np.testing.assert_allclose(exported, wanted, atol=1e-3)
    assert np.abs(scores(load_original(base)) - wanted).max() > 0.02


@pytest.mark.parametrize(("family", "method"), [("t5", "lora"), ("t5", "full"), ("marian", "lora")])
def test_a_new_pair_and_the_licence_reach_the_bundle(twin, train, tmp_path, family, method):
    base = shutil.copytree(twin(family), tmp_path / "base")
    (base / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    train(base, tmp_path / "run", "--from", "de", "--to", "en", "--method", method, *FAST)
    bundle = export(tmp_path / "run", tmp_path / "bundle", int8=False)
    assert bundle.manifest.licence == "cc-by-nc-4.0"
    assert Translator(bundle.path).pair("de", None) == ("de", "en")
    if family == "t5":
        prompts = {route.targets["en"].before for route in bundle.routes if "en" in route.targets}
        assert prompts == {tuple(bundle.tokenizer().encode("translate German to English: "))}
        assert Translator(bundle.path).pair("en", "fr") == ("en", "fr")


def test_a_model_that_forced_another_language_forces_the_new_one(twin, train, tmp_path):
    base = shutil.copytree(twin("mbart50"), tmp_path / "base")
    (french,) = Codec(locate(str(base)), "en", "fr").marks.forced
    edit_json(base / "generation_config.json", forced_bos_token_id=french)
    train(base, tmp_path / "run", *FAST)
    assert not Codec(locate(str(tmp_path / "run")), "en", "de").is_new


def test_a_whole_run_splits_scores_and_says_what_is_next(twin, corpus, tmp_path, capsys):
    words = ["finetune", twin("marian"), "--from", "en", "--to", "de", "-o", tmp_path, *FAST]
    words = [*map(str, words), "--train", str(corpus / "train")]
    assert main(words) == 0
    said = capsys.readouterr().out
    parts = (
        read_corpus(f"{tmp_path}/split/{role}", "en", "de") for role in ("train", "dev", "test")
    )
    assert [len(part.pairs) for part in parts] == [48, 6, 6]
    sets = json.loads((tmp_path / "report.json").read_bytes())["sets"]
    assert {role: found["scored"] for role, found in sets.items()} == {"dev": 6, "test": 6}
    assert "Forgetting was not measured" in said
    assert f"edgemt-export {tmp_path} --int8" in said and f"{tmp_path}/split/test.de" in said
    assert any((tmp_path / "logs").glob("events.*")) and not (tmp_path / "unfinished").exists()

    written = (tmp_path / "adapter_model.safetensors").stat().st_mtime_ns
    assert main(words) == 0 and capsys.readouterr().out == said
    assert main([*words, "--rank", "4"]) == 2 and "differs in rank" in capsys.readouterr().err
    assert (tmp_path / "adapter_model.safetensors").stat().st_mtime_ns == written


def test_forgetting_is_said_plainly(twin, arguments, corpus, tmp_path, capsys, monkeypatch):
    def translate(checkpoint, codec, sets, *others):
        """Perfect, except that the tuned model has lost the general text."""
        return {
            role: [
                "nein" if checkpoint.adapter and role == "general" else codec.tokenizer.decode(ids)
                for ids in (list(example.target) for example in examples)
            ]
            for role, examples in sets.items()
        }

    monkeypatch.setattr(finetune, "translate_sets", translate)
    assert main(arguments(twin("t5"), tmp_path, *FAST, "--general", corpus / "test")) == 0
    said = capsys.readouterr().out
    assert "The model got worse on the general set (BLEU -100.0" in said
    assert said.count("worse") == 1 and "chance" not in said and "not measured" not in said


@pytest.mark.parametrize(("keep", "step", "loss"), [("best", 4, 3.0), ("last", 8, 6.0)])
def test_early_stopping_and_the_kept_checkpoint(
    twin, train, tmp_path, monkeypatch, keep, step, loss
):
    losses, seen = iter([5.0, 4.0, 3.0, 3.5, 6.0]), []

    def scripted(course, batches):
        seen.append([w.detach().clone() for w in course.objective.parameters() if w.requires_grad])
        return next(losses)

    monkeypatch.setattr(loop, "_mean_loss", scripted)
    run = train(twin("t5"), tmp_path, "--epochs", 2, "--checks", 6, "--patience", 2, "--keep", keep)
    assert (run["steps"], run["kept_step"], run["dev_loss_after"]) == (8, step, loss)
    saved = load_file(tmp_path / "adapter_model.safetensors").values()
    assert all(any(weight.equal(other) for other in saved) for weight in seen[step // 2])
    assert (
        "got worse" in report.describe(json.loads((tmp_path / "report.json").read_bytes()))
    ) == (keep == "last")


def test_minutes_end_the_run_and_cover_its_setup(twin, train, tmp_path, monkeypatch):
    """On a clock where loading takes 10 s and a step 2 s, a minute holds 25 steps."""
    now = [0.0]

    def taking(seconds, function):
        def slowed(*args, **kwargs):
            now[0] += seconds
            return function(*args, **kwargs)

        return slowed

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(stages, "load_course", taking(10, stages.load_course))
    monkeypatch.setattr(pilot.Pilot, "on_step_begin", taking(2, pilot.Pilot.on_step_begin))
    assert train(twin("t5"), tmp_path, "--minutes", 1)["steps"] == 25


def test_a_killed_run_resumes_to_the_same_weights(twin, train, arguments, tmp_path, capsys):
    flags = ("--epochs", 10, "--checks", 10, "--dropout", 0.1, "--score-pairs", 0)
    words = arguments(twin("m2m100"), tmp_path / "killed", *flags)
    command = [sys.executable, "-m", "edgemt_trainer", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "step 12," in line)
        process.kill()
    assert main(words) == 0
    assert "Resuming after step" in capsys.readouterr().err
    train(twin("m2m100"), tmp_path / "whole", *flags)
    same_weights(tmp_path / "killed", tmp_path / "whole")


def test_two_processes_learn_what_one_does_by_accumulating(twin, train, arguments, tmp_path):
    flags = ("--method", "full", "--epochs", 2, "--label-smoothing", 0.1, "--learning-rate", 1e-3)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    torchrun += ["--local-addr", "127.0.0.1", "-m", "edgemt_trainer"]
    words = arguments(twin("m2m100"), tmp_path / "two", *flags)
    done = subprocess.run([*torchrun, *words], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Trained") == 1
    run = train(twin("m2m100"), tmp_path / "one", *flags, "--accumulate", 2)
    assert run["steps"] == 6
    same_weights(tmp_path / "two", tmp_path / "one", "model.safetensors", atol=1e-4, rtol=0)


@pytest.mark.parametrize("flag", ["--gradient-checkpointing", "--precision=bfloat16"])
@pytest.mark.parametrize("method", ["lora", "full"])
def test_saving_memory_changes_little(twin, train, tmp_path, flag, method):
    plain = train(twin("t5"), tmp_path / "plain", *FAST, "--method", method, "--precision=float32")
    other = train(twin("t5"), tmp_path / "other", *FAST, "--method", method, flag)
    gain = plain["dev_loss_before"] - plain["dev_loss_after"]
    assert abs(other["dev_loss_after"] - plain["dev_loss_after"]) < gain / 10


def test_long_pairs_are_counted_and_not_cut(twin, train, tmp_path, capsys):
    (tmp_path / "long.tsv").write_text(f"en\tde\n{'word ' * 300}\tWort\n")
    run = train(twin("t5"), tmp_path / "run", *FAST, "--train", tmp_path / "long.tsv")
    assert "1 of 61 train pairs are longer than 256 tokens" in capsys.readouterr().err
    assert run["pairs"] == 60


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--minutes", "nan"], "minutes must be a number"),
        (["--dropout", "1"], "below 1"),
        (["--method", "full", "--rank", "4"], "rank has no effect"),
        (["--method", "freeze", "--frozen-layers", "3"], "2 + 2 layers"),
        (["--mix-share", "0.5"], "no effect without mix"),
        (["--lora-modules", "head"], "cannot go on 'head'"),
        (["--prompt", "go: "], "takes no prompt"),
        (["--max-tokens", "4"], "Every train pair is longer"),
        (["--precision", "float16"], "needs a GPU"),
    ],
)
def test_a_mistake_leaves_the_folder_free(twin, arguments, tmp_path, capsys, flags, message):
    if "float16" in flags and torch.cuda.is_available():
        pytest.skip("There is a GPU.")
    assert main(arguments(twin("marian"), tmp_path, *flags)) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not any(tmp_path.iterdir())


def test_a_foreign_folder_is_left_alone(twin, arguments, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert main(arguments(twin("t5"), tmp_path)) == 2
    assert "is no run of edgemt-train" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_sweep_ranks_resumes_and_feeds_a_run(twin, arguments, train, tmp_path, capsys):
    grid = ("--grid", "learning-rate=1e-7,1e300,1e-2", "rank=2", "--epochs", 1, "--sample", 30)
    words = arguments(twin("t5"), tmp_path / "sweep", *grid, command="sweep")
    assert main(words) == 0
    said = capsys.readouterr().out
    assert said.endswith("--method lora --learning-rate 0.01 --rank 2\n") and "diverged" in said
    assert json.loads((tmp_path / "sweep/trials/1.json").read_bytes())["pairs"] == 30
    (tmp_path / "sweep/trials/3.json").unlink()
    assert main(words) == 0
    assert capsys.readouterr().err.count("Training ") == 1
    flags = ("--settings", tmp_path / "sweep", "--method", "full")
    assert main(arguments(twin("t5"), tmp_path / "run", *flags)) == 2
    assert "for the method lora, not full" in capsys.readouterr().err
    run = train(twin("t5"), tmp_path / "run", "--settings", tmp_path / "sweep", "--epochs", 1)
    # 6 attention blocks, query and value, two matrices of 32 by the rank.
    assert (run["learning_rate"], run["trainable_parameters"]) == (0.01, 6 * 2 * 2 * 32 * 2)


def test_a_leak_is_said_with_the_outcome(twin, train, corpus, tmp_path, capsys):
    train(twin("t5"), tmp_path, *FAST, "--mix", corpus / "dev", "--test", corpus / "test")
    said = capsys.readouterr().out
    assert "The dev set flatters the model: 6 of" in said and said.count("flatters") == 1


def test_divergence_is_said_and_an_earlier_step_kept(twin, train, tmp_path, capsys, monkeypatch):
    losses = iter([5.0, 4.0, float("nan")])
    monkeypatch.setattr(loop, "_mean_loss", lambda *others: next(losses))
    run = train(twin("t5"), tmp_path, *FAST, "--checks", 6)
    assert (run["steps"], run["kept_step"]) == (2, 1)
    assert "training diverged" in capsys.readouterr().err
