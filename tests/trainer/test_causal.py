"""Fine-tuning decoder-only models."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from tests.support.twins import edit_tensors

from edgemt import Translator
from edgemt.engines import open_engine
from edgemt.engines.base import Search
from edgemt.prompting.prompts import Prompter
from edgemt_export.adapters import soft_prompt
from edgemt_export.export import export
from edgemt_trainer.cli import main
from edgemt_trainer.options import Finetune
from edgemt_trainer.task import prepare
from edgemt_trainer.training import stages
from edgemt_trainer.training.course import load_course
from edgemt_trainer.training.schedule import Budget

SOFT = ("--method", "soft-prompt", "--epochs", 1)


@pytest.fixture(scope="module")
def run(twin, arguments, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("soft") / "run"
    flags = *SOFT, "--monolingual", corpus / "train.de", corpus / "dev.de", "--score-pairs", 2
    assert main(arguments(twin("llama"), folder, *flags)) == 0
    return folder


@pytest.fixture
def options(corpus, tmp_path):
    def make(model, **settings):
        data = {"source": "en", "target": "de", "train": (str(corpus / "train"),)}
        data |= {"dev": str(corpus / "dev"), "output": tmp_path / "run"}
        return Finetune(model=str(model), **data, **settings)

    return make


def test_monolingual_text_comes_first_and_without_the_dev_set(run):
    training = json.loads((run / "report.json").read_bytes())["training"]
    first, (ids, vectors) = training["monolingual"], soft_prompt.read_tag(run)
    assert (first["pairs"], training["pairs"]) == (60, 60)
    assert training["dev_loss_before"] == first["dev_loss_before"] > training["dev_loss_after"]
    assert training["trainable_parameters"] == vectors.size == len(ids) * 64


def test_the_exported_soft_prompt_matches_transformers(run, twin, tmp_path):
    bundle = export(twin("llama"), tmp_path / "bundle", int8=False, adapters={"soft": run})
    tokenizer = bundle.tokenizer()
    prompter = Prompter(tokenizer, "en", "de", bundle.manifest.adapters["soft"].template, False)
    request = prompter.request("The man sees [a] house.")
    engine = open_engine(bundle, "onnx", tokenizer.conventions, 1)
    found, plain = (engine.generate([request], Search(adapter=name))[0] for name in ("soft", None))

    model = transformers.AutoModelForCausalLM.from_pretrained(twin("llama"))
    output = [*found.ids, *[tokenizer.conventions.end] * (found.ended_by == "end_token")]
    prompt = tokenizer.causal.unmarked(request.prefix)
    ids, vectors = soft_prompt.read_tag(run)
    with torch.no_grad():
        embedded = model.get_input_embeddings()(torch.tensor(prompt + output))
        for place, token in enumerate(prompter.tag, len(prompt) - len(prompter.tag)):
            embedded[place] = torch.tensor(vectors[list(ids).index(token)])
        logits = model(inputs_embeds=embedded[None]).logits[0, len(prompt) - 1 : -1]
    wanted = logits.log_softmax(-1)[range(len(output)), output].sum().item()
    assert found.log_prob == pytest.approx(wanted, abs=2e-3)
    assert plain.log_prob != pytest.approx(wanted, abs=0.02)


def test_the_folder_exports_by_itself_and_serves_its_language_only(run, tmp_path):
    translator = Translator(export(run, tmp_path / "bundle", int8=False).path, threads=1)

    def confidence(target, **options):
        return translator.translate("A house.", "en", target, raw=True, **options).confidence

    assert confidence("de") != confidence("de", adapter="base")
    assert confidence("fr") == confidence("fr", adapter="base")


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_nothing_but_the_tag_learns(twin, options, family, tmp_path):
    settings = options(twin(family), method="soft-prompt", epochs=1, weight_decay=0.1, checks=1)
    budget = Budget.of(None, 0)
    model, _ = stages.train(prepare(settings), settings, budget, tmp_path, tmp_path / "logs")
    learnt = model.get_input_embeddings()
    model.set_input_embeddings(learnt.layer)
    base = transformers.AutoModelForCausalLM.from_pretrained(twin(family)).state_dict()
    torch.testing.assert_close(model.state_dict(), base, rtol=0, atol=0)
    assert (learnt.vectors != learnt.layer.weight[learnt.ids]).any(dim=1).all()


@pytest.mark.parametrize("method", ["soft-prompt", "lora", "full"])
def test_the_loss_is_that_of_transformers_on_the_answers(twin, options, method):
    settings = options(twin("llama"), method=method)
    task = prepare(settings)
    course, causal = load_course(task, settings), task.codec.conventions.causal
    examples = sorted(task.examples("dev"), key=lambda example: len(example.source))[::5]
    model, wanted = transformers.AutoModelForCausalLM.from_pretrained(twin("llama")), 0
    for example in examples:
        ids = torch.tensor([causal.unmarked([*example.source, *example.target])])
        labels = torch.tensor([[*[-100] * len(example.source), *example.target]])
        wanted += model(ids, labels=labels).loss.item() * len(example.target)
    found = course.objective.eval()(**course.batcher.collate(examples))
    assert found.item() == pytest.approx(wanted, rel=1e-5)


def test_a_killed_run_does_not_read_the_monolingual_text_again(
    run, twin, arguments, corpus, tmp_path, monkeypatch
):
    flags = *SOFT, "--monolingual", corpus / "train.de", corpus / "dev.de", "--score-pairs", 0
    command, fit, fitted = arguments(twin("llama"), tmp_path, *flags), stages.fit, []

    def killed_once(course, options, budget, work, logs):
        fitted.append(work.name)
        if len(fitted) == 2:
            raise KeyboardInterrupt
        return fit(course, options, budget, work, logs)

    monkeypatch.setattr(stages, "fit", killed_once)
    assert (main(command), main(command)) == (130, 0)
    assert fitted == ["monolingual", "unfinished", "unfinished"]
    np.testing.assert_array_equal(soft_prompt.read_tag(tmp_path)[1], soft_prompt.read_tag(run)[1])


def test_a_run_is_not_taken_for_finished_once_its_base_has_changed(
    twin, arguments, tmp_path, capsys
):
    base = shutil.copytree(twin("gpt2"), tmp_path / "base")
    command = arguments(base, tmp_path / "run", *SOFT, "--sample", 4, "--score-pairs", 0)
    assert main(command) == 0 and "edgemt-export" not in capsys.readouterr().out
    edit_tensors(base, lambda tensors: next(iter(tensors.values())).add_(1))
    assert main(command) == 2 and "differs in weights" in capsys.readouterr().err


@pytest.mark.parametrize("method", ["lora", "full"])
def test_other_methods_learn_and_export(twin, train, tmp_path, method):
    training = train(twin("qwen2"), tmp_path / "run", "--method", method, "--epochs", 1)
    assert training["dev_loss_after"] < training["dev_loss_before"]
    assert export(tmp_path / "run", tmp_path / "bundle", int8=False).conventions.causal.chat


@pytest.mark.parametrize(
    ("family", "flags", "message"),
    [
        ("t5", SOFT, "no language model"),
        ("llama", ("--method", "bottleneck"), "soft-prompt, full, lora"),
        ("gpt2", (), "soft-prompt, full."),
        ("llama", ("--losses", "r-drop"), "takes no losses"),
        ("llama", (*SOFT, "--both-directions"), "one direction"),
        ("llama", (*SOFT, "--template", "verse"), "plain, chat"),
        ("llama", ("--monolingual", "text.de"), "the method soft-prompt"),
    ],
)
def test_what_does_not_suit_is_refused(twin, arguments, tmp_path, capsys, family, flags, message):
    assert main(arguments(twin(family), tmp_path / "run", *flags)) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("command", ["shrink", "distill", "extend"])
def test_commands_that_need_an_encoder_say_so(twin, corpus, tmp_path, capsys, command):
    languages = ["--languages", "de"] if command == "extend" else ["--to", "de"]
    words = [command, twin("llama"), "--from", "en", *languages, "--train", corpus / "train"]
    words += ["--minutes", 1] * (command == "distill")
    assert main([*map(str, words), "-o", str(tmp_path / "run")]) == 2
    assert "decoder-only" in capsys.readouterr().err
