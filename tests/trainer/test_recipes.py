import json
import shutil
import zipfile
from pathlib import Path

import pytest

from edgemt.errors import InputError
from edgemt_trainer.cli import main
from edgemt_trainer.corpora.read import read_corpus
from edgemt_trainer.recipes.recipe import load_recipe, shipped

RECIPE = """
[required]
corpus = "a corpus"
[values]
rates = [0.1, 0.2]
[common]
from = "en"
to = "de"
[[step]]
name = "data"
do = "split"
train = "{corpus}"
[[step]]
name = "tuned-{rate}"
do = "finetune"
each.rate = "{rates}"
model = "m"
train = "@data/train"
learning_rate = "{rate}"
"""


def load(tmp_path, text=RECIPE, **given):
    (tmp_path / "recipe.toml").write_text(text)
    return load_recipe(str(tmp_path / "recipe.toml"), {"corpus": "c"} | given, Path("out"))


def test_values_repeats_and_references(tmp_path):
    data, *tuned = load(tmp_path, rates="0.5,0.25")
    assert data.options.train == ("c",)
    assert [(step.name, step.options.learning_rate, step.needs) for step in tuned] == [
        ("tuned-0.5", 0.5, ["data"]),
        ("tuned-0.25", 0.25, ["data"]),
    ]
    assert tuned[0].options.train == (str(Path("out/data/train")),)
    with pytest.raises(InputError, match="needs a corpus. Give that with --set corpus="):
        load(tmp_path, corpus="")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("learning_rate", "lerning_rate", "Did you mean 'learning_rate'"),
        ("[common]", "[comon]", "Did you mean 'common'"),
        ('from = "en"', 'form = "en"', "Unknown key 'form'"),
        ('model = "m"', "", "'model' is missing"),
        ('model = "m"', 'model = "m"\nrank = 1.5', "rank must be a whole number"),
        ('model = "m"', 'model = "m"\nmethod = "laura"', "one of full, lora, freeze"),
        ("@data", "@date", "@date is no earlier step"),
        ('"{rates}"', '"{rats}"', "Did you mean 'rates'"),
        ('"{rates}"', "3", "'rate' must be a list"),
        ("tuned-{rate}", "tuned", "a name of its own"),
        ('"data"', '"../data"', "a name of its own"),
        ('"split"', '"spilt"', "'do' must be one of"),
        ("[values]", "[values", "line 4"),
    ],
)
def test_mistakes_show_before_anything_runs(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, RECIPE.replace(old, new))


def test_a_split_with_only_dev_leaves_no_test_set_from_before(corpus, tmp_path):
    text = RECIPE.rpartition("[[step]]")[0]
    for more in ("", f"dev = '{corpus}/dev'"):
        (tmp_path / "recipe.toml").write_text(text + more)
        words = ["run", f"{tmp_path}/recipe.toml", "-o", f"{tmp_path}/out"]
        assert main([*words, "--set", f"corpus={corpus}/train"]) == 0
    train, test = (
        set(read_corpus(f"{tmp_path}/out/data/{role}", "en", "de").pairs)
        for role in ("train", "test")
    )
    assert (len(train), len(test), train & test) == (54, 6, set())


def test_every_shipped_recipe_is_run_below():
    assert list(shipped()) == ["compare", "um-corpus"]


def test_compare(twin, corpus, tmp_path, capsys):
    values = [f"model={twin('t5')}", f"train={corpus}/train", f"general={corpus}/test"]
    words = ["run", "compare", "-o", str(tmp_path), "--set", *values, "minutes=0.01"]
    assert main(words) == 0
    rows = [line.split("|") for line in (tmp_path / "table/table.md").read_text().splitlines()]
    assert [row[1].strip() for row in rows[2:]] == ["base", "full", "lora", "freeze"]
    assert [rows[index][5].strip() for index in (0, 2, 4)] == ["trainable", "-", "6,144"]
    capsys.readouterr()

    shutil.rmtree(tmp_path / "lora-int8")
    assert main(words) == 0
    steps = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Step")]
    again = [line.split()[-1] for line in steps if "finished already" not in line]
    assert again == ["lora-int8", "lora-scores", "table"]
    assert main([*words, "minutes=0.02"]) == 2
    assert "differs in minutes" in capsys.readouterr().err


def test_um_corpus(twin, shared, tmp_path):
    news = read_corpus(str(shared / "data/news-zh/train"), "en", "zh").pairs
    short = [pair for pair in news if 30 < len(pair[0]) < 50]
    with zipfile.ZipFile(tmp_path / "um.zip", "w") as archive:
        for domain, part in {"Science": short[:20], "Education": short[20:50]}.items():
            text = "".join(f"{english}\r\n{chinese}\r\n" for english, chinese in part)
            archive.writestr(f"UM-Corpus/data/Bilingual/{domain}/Bi-{domain}.txt", text)
    corpus = {"corpus": str(tmp_path / "um.zip")}
    published = load_recipe("um-corpus", corpus, tmp_path)
    assert [len(step.options.points()) for step in published if step.kind == "sweep"] == [18] * 18

    models = ",".join(str(twin(family)) for family in ("mbart50", "m2m100", "marian"))
    toy = {"models": models, "domains": "Science", "learning_rates": "3e-5", "batch_sizes": "8"}
    toy |= corpus | {"epochs": "1", "latency_sentences": "1"}
    values = [f"{name}={value}" for name, value in toy.items()]
    assert main(["run", "um-corpus", "-o", str(tmp_path / "out"), "--set", *values]) == 0
    rows = json.loads((tmp_path / "out/table/report.json").read_bytes())["rows"]
    assert [row["test"]["pairs"] for row in rows] == [2] * 12
    tuned = [(row["training"]["learning_rate"], row["training"]["steps"]) for row in rows[3:]]
    assert tuned == [(3e-5, 2)] * 9
