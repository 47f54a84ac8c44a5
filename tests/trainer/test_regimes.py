"""Fine-tuning beyond one pair and one loss."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file

from edgemt import Translator
from edgemt_export.export import export
from edgemt_trainer.cli import main
from edgemt_trainer.options import Training
from edgemt_trainer.task import prepare
from edgemt_trainer.training import pilot

FAST = ("--learning-rate", 0.01, "--epochs", 1)


@pytest.fixture(scope="module")
def three_way(corpus, tmp_path_factory):
    """The toy corpus, with its German side also posing as French."""
    folder = shutil.copytree(corpus, tmp_path_factory.mktemp("three") / "corpus")
    for part in ("train", "dev"):
        shutil.copyfile(folder / f"{part}.de", folder / f"{part}.fr")
    return folder


def test_further_directions_keep_clear_of_the_split_off_sets(twin, corpus, three_way, tmp_path):
    names = str(three_way / "train"), str(corpus / "test")
    options = Training(
        model=str(twin("m2m100")), source="en", target="de", train=names, output=tmp_path,
        pairs=("en:fr", "en:de"), both_directions=True, trust_languages=True,
    )  # fmt: skip
    task = prepare(options)
    pairs = [(codec.pair.source, codec.pair.target) for codec in task.codecs]
    assert pairs == [("en", "de"), ("de", "en"), ("en", "fr"), ("fr", "en")]
    english = [
        {tuple(item.source) for item in part}
        for part in (task.examples("dev"), task.further[1].train)
    ]
    assert english[1] and english[0].isdisjoint(english[1])
    assert len({other.train[0].target[0] for other in task.further}) == 2  # English and French.


def test_a_t5_records_both_directions(twin, train, tmp_path):
    run = train(twin("t5"), tmp_path, *FAST, "--method", "full", "--both-directions")
    tasks = json.loads((tmp_path / "config.json").read_bytes())["task_specific_params"]
    assert tasks["translation_de_to_en"]["prefix"] == "translate German to English: "
    assert "translation_en_to_de" in tasks and run["pairs"] == 120


def test_averaging_gives_the_mean_of_the_last_checks(twin, train, tmp_path, monkeypatch):
    seen, check, name = [], pilot.Pilot._check, "decoder.final_layer_norm.weight"

    def watched(self):
        seen.append(self.snapshots.weights[name].detach().clone())
        return check(self)

    monkeypatch.setattr(pilot.Pilot, "_check", watched)
    train(twin("t5"), tmp_path, *FAST, "--method", "full", "--checks", 6, "--keep", "average")
    saved = load_file(tmp_path / "model.safetensors")[name]
    assert len(seen) > 3 and not torch.allclose(saved, seen[-1], atol=1e-5)
    torch.testing.assert_close(saved, torch.stack(seen[-3:]).mean(0))


def test_a_groups_bottleneck_is_picked_by_target_language(twin, arguments, three_way, tmp_path):
    base, run = twin("m2m100"), tmp_path / "run"
    flags = "--method", "bottleneck", "--group", "--losses", "r-drop", "--score-pairs", 2
    assert main(arguments(base, run, *FAST, *flags)) == 0
    report = json.loads((run / "report.json").read_bytes())["training"]
    assert report["dev_loss_after"] < report["dev_loss_before"]
    bundle = export(base, tmp_path / "bundle", adapters={"germanic": run})
    with Translator(bundle.path) as translator:

        def differs(target):
            picked, bare = (
                translator.translate("The man", "en", target, raw=True, adapter=name).confidence
                for name in (None, "base")
            )
            return picked != bare

        assert differs("de") and not differs("fr")


@pytest.mark.parametrize(
    ("family", "flags", "said"),
    [
        ("t5", ["--losses", "align"], "need a teacher"),
        ("t5", ["--losses", "rdrop"], "Did you mean 'r-drop'"),
        ("t5", ["--losses", "r-drop", "--dropout", 0], "dropout above 0"),
        ("t5", ["--alternate"], "no effect without synthetic"),
        ("t5", ["--pairs", "en-fr"], "FROM:TO"),
        ("t5", ["--method", "bottleneck", "--both-directions"], "extend"),
        ("marian", ["--both-directions"], "tell all these directions apart"),
        ("t5", ["--losses", "logits", "--teacher", "m2m100"], "different vocabularies"),
    ],
)
def test_mistakes_write_nothing(twin, arguments, tmp_path, capsys, family, flags, said):
    flags = [twin(flag) if flag == "m2m100" else flag for flag in flags]
    assert main(arguments(twin(family), tmp_path / "run", *flags)) == 2
    assert said in capsys.readouterr().err and not (tmp_path / "run").exists()
