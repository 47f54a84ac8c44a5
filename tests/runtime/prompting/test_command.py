"""The command line, with a real engine and a tiny random model."""

import json

import pytest

from edgemt.cli import main
from edgemt.engines.base import Engine
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.export import export


@pytest.fixture(scope="module")
def bundle(twin, tmp_path_factory):
    folder, pair = tmp_path_factory.mktemp("causal"), Pair(source="en", target="de")
    (folder / "en.txt").write_text("Good morning.\n")
    return export(twin("qwen2"), folder / "qwen2", pair=pair, sample=folder / "en.txt")


def translate(*arguments):
    return main(["translate", "--from", "en", "--to", "de", *map(str, arguments)])


def test_the_flags_shape_the_prompt(bundle, tmp_path, monkeypatch, capfd):
    prompts, generate = [], Engine.generate
    tokenizer = bundle.tokenizer()

    def noting(self, requests, search):
        prompts.extend(tokenizer.decode(tokenizer.causal.unmarked(r.prefix)) for r in requests)
        return generate(self, requests, search)

    monkeypatch.setattr(Engine, "generate", noting)
    (tmp_path / "m.tsv").write_text("A red car\tEin rotes Auto\nA door\tEine Tür\n", "utf-8")
    flags = ["--selector", "nearest", "--examples", 1, "--template", "plain", "--no-instruction"]
    flags += ["-m", bundle.path, "--memory", tmp_path / "m.tsv", "--json"]
    assert translate(*flags, "A <b>red</b> cab") == 0
    assert prompts[0] == "[en] A red car\n[de] Ein rotes Auto\n[en] A red cab\n[de]"
    result = json.loads(capfd.readouterr().out)
    assert result["warnings"] and "<b>" in result["text"]


def test_a_flag_is_refused_where_the_dedicated_model_has_the_pair(bundle, twin_bundle, capfd):
    assert translate("-m", bundle.path, "-m", twin_bundle("t5"), "--examples", 2, "Hello") == 2
    assert "is for a language model" in capfd.readouterr().err
