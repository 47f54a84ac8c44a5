import itertools
import json
import random
import threading
from pathlib import Path

import pytest

from edgemt.errors import InputError
from edgemt_trainer.cli import main
from edgemt_trainer.corpora.read import read_corpus, write_corpus
from edgemt_trainer.recipes import runner
from edgemt_trainer.recipes.lineage import count_seen
from edgemt_trainer.recipes.options import Score, Table
from edgemt_trainer.recipes.recipe import load_recipe
from edgemt_trainer.recipes.table import tabulate
from edgemt_trainer.recipes.values import fill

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
        ("@data", "@date", "@date is no step"),
        ('"{rates}"', '"{rats}"', "Did you mean 'rates'"),
        ('"{rates}"', "3", "'rate' must be a list"),
        ("tuned-{rate}", "tuned", "a name of its own"),
        ('"data"', '"../data"', "a name of its own"),
        ('"split"', '"spilt"', "'do' must be one of"),
        ("[values]", "[values", "line 4"),
        ("[required]", 'goal = "tuned"\n[required]', "Did you mean 'tuned-0.2'"),
        ("[required]", 'include = "ladle"\n[required]', "There is no recipe ladle"),
        ("[common]", "[common.fintune]", "Did you mean 'finetune'"),
        ('model = "m"', 'preset = "quick"', "Unknown key 'quick'"),
        ('"{corpus}"', '"@tuned-0.1"', "need each other: data > tuned-0.1 > data"),
        ("0.1, 0.2", '"{rates}"', "rates is made of itself"),
        ("each.rate =", 'each.group = "@data"\neach.rate =', "@data is no group step"),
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


def test_lists_in_a_text_give_every_combination():
    chance = random.Random(0)
    for _ in range(200):
        lists = [chance.sample("abcdef", chance.randrange(4)) for _ in range(chance.randint(2, 4))]
        values = {f"v{number}": items for number, items in enumerate(lists)}
        text = "/".join(f"{{{name}}}" for name in values)
        assert fill(text, values) == ["/".join(items) for items in itertools.product(*lists)]


def test_values_build_on_each_other():
    values = {"all": ["{one}", "{more}"], "one": "data/a", "more": ["b", "c"]}
    assert fill(["{all.first}", "x-{all.rest}"], values) == ["data/a", "x-b", "x-c"]
    assert fill("@{all}/train", values) == ["@a/train", "@b/train", "@c/train"]


def test_an_including_recipe_overrides_values_and_runs_only_what_its_goal_needs(tmp_path):
    (tmp_path / "part.toml").write_text(RECIPE.replace('"m"', '"{model}"'))
    (tmp_path / "also.toml").write_text('include = ["part.toml", "recipe.toml"]')
    text = """
    include = ["part.toml", "also.toml"]
    goal = "tuned-0.4"
    values = { rates = [0.3, 0.4], model = "@first-b", ways = { a.rank = 2, b.rank = 4 } }
    common.finetune.checks = 9
    preset.quick = { epochs = 1, checks = 2, rank = 1 }
    [[step]]
    name = "first-{way}"
    do = "finetune"
    each.way = "{ways}"
    preset = "quick"
    model = "m"
    train = "c"
    rank = "{way.rank}"
    """
    steps = {step.name: step.options for step in load(tmp_path, text)}
    assert list(steps) == ["first-b", "data", "tuned-0.4"]
    first, last = steps["first-b"], steps["tuned-0.4"]
    assert (first.rank, first.epochs, first.checks) == (4, 1, 2)
    assert (last.model, last.epochs, last.checks) == (str(Path("out/first-b")), None, 9)
    assert [step.name for step in load(tmp_path, text, model="m")] == ["data", "tuned-0.4"]
    with pytest.raises(InputError, match="@first-b is no step"):
        load(tmp_path, text, ways="a")


def test_spare_text_holds_no_pair_and_nothing_of_the_sample(corpus, pairs, tmp_path):
    text = RECIPE.rpartition("[[step]]")[0].replace('"split"\ntrain', '"sample"\ncorpora')
    (tmp_path / "recipe.toml").write_text(text + "size = 10\ntrust_languages = true")
    words = ["run", f"{tmp_path}/recipe.toml", "-o", f"{tmp_path}/out"]
    assert main([*words, "--set", f"corpus={corpus}/train"]) == 0
    taken = read_corpus(f"{tmp_path}/out/data/pairs", "en", "de").pairs
    english = (tmp_path / "out/data/spare-source.en").read_text().splitlines()
    german = (tmp_path / "out/data/spare-target.de").read_text().splitlines()
    spare = [pair for pair in pairs if pair[0] in english or pair[1] in german]
    assert (len(taken), len(english), len(german), len({*taken, *spare})) == (10, 25, 25, 60)


def test_jobs_overlap_and_a_failure_starts_nothing_more(tmp_path, monkeypatch):
    both, ran = threading.Barrier(2, timeout=30), []

    def run_step(step, jobs):
        if step.kind == "finetune":
            both.wait()
        ran.append(step.name)
        step.options.output.mkdir()
        if step.name == "tuned-0.1":
            raise InputError("No luck.")
        return ""

    monkeypatch.setattr(runner, "run_step", run_step)
    (tmp_path / "recipe.toml").write_text(
        f'{RECIPE}[[step]]\nname="t"\ndo="table"\nrows="@tuned-*"'
    )
    words = ["run", f"{tmp_path}/recipe.toml", "-o", f"{tmp_path}/out", "--set", "corpus=c"]
    assert main([*words, "--jobs", "2"]) == 2
    assert sorted(ran) == ["data", "tuned-0.1", "tuned-0.2"]
    finished = sorted(path.stem for path in (tmp_path / "out/.finished").iterdir())
    assert finished == ["data", "tuned-0.2"]


def test_a_step_runs_again_only_with_its_options_its_folder_or_a_need(tmp_path, monkeypatch):
    def ran(*values):
        names = []

        def run_step(step, jobs):
            step.options.output.mkdir(exist_ok=True)
            names.append(step.name)

        monkeypatch.setattr(runner, "run_step", run_step)
        words = ["run", f"{tmp_path}/recipe.toml", "-o", f"{tmp_path}/out", "--set", "corpus=c"]
        assert main([*words, *values]) == 0
        return names

    (tmp_path / "recipe.toml").write_text(RECIPE)
    assert (ran(), ran()) == (["data", "tuned-0.1", "tuned-0.2"], [])
    (tmp_path / "out/tuned-0.1").rmdir()
    assert ran() == ["tuned-0.1"]
    assert ran("corpus=d") == ["data", "tuned-0.1", "tuned-0.2"]


def test_a_run_has_not_seen_what_it_split_off(corpus, tmp_path):
    whole = read_corpus(f"{corpus}/train", "en", "de")
    (tmp_path / "report.json").write_text(json.dumps({"options": {"train": [whole.origin]}}))
    sources = [[text for text, _ in whole.pairs[45:]]]
    assert count_seen(tmp_path, sources, "en", "de") == [15]
    write_corpus(whole.pairs[:50], tmp_path / "split/train", "en", "de")
    assert count_seen(tmp_path, sources, "en", "de") == [5]


def test_a_score_is_of_a_bundle_or_of_a_model(tmp_path):
    with pytest.raises(InputError, match="either a bundle or a model"):
        Score(bundle=tmp_path, model=("m",), source="en", target=("de",), test=(), output=tmp_path)


def test_a_table_averages_the_sets_of_each_part(tmp_path):
    sets = [("d/news/test", "ru", 10), ("d/news/test", "hi", 30), ("d/law/test", "pl", 15)]
    test = {"BLEU": {"value": 1}, "chrF": {"value": 2}, "error_shares": {}, "seen_sources": 0}
    test["sets"] = [{"corpus": c, "target": t, "BLEU": {"value": value}} for c, t, value in sets]
    row = {"label": "a", "test": test} | dict.fromkeys(("general", "training", "latency_ms"))
    (tmp_path / "report.json").write_text(json.dumps(row))

    def parts(by):
        lines = tabulate(Table(rows=(str(tmp_path),), by=by, output=tmp_path / by)).splitlines()
        titles, cells = ([cell.strip() for cell in line.split("|")[4:-1]] for line in lines[::2])
        return dict(zip(titles, cells, strict=True))

    assert parts("test") == {"news BLEU": "20.0", "law BLEU": "15.0"}
    assert parts("family") == {"Balto-Slavic BLEU": "12.5", "Indo-Iranian BLEU": "30.0"}
