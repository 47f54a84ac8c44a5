"""Every shipped recipe, at toy size."""

import codecs
import itertools
import json
import re
import zipfile
from pathlib import Path

import pytest
from tests.support.indic import make_indic_twin

from edgemt_trainer.cli import main
from edgemt_trainer.corpora.read import read_corpus, write_corpus
from edgemt_trainer.recipes.document import shipped
from edgemt_trainer.recipes.recipe import load_recipe

TOY = {"width": 32, "feed_forward": 32, "encoder_layers": 1, "decoder_layers": 1, "vocabulary": 99}
TOY |= {"epochs": 15, "learning_rate": 0.02, "further_epochs": 1, "checks": 1}
TOY |= {"search": "greedy", "beam": 1, "test_pairs": 2, "trust_languages": True}
STUDENT = {"student_encoder_layers": 1, "student_decoder_layers": 1}
# T5 needs many more steps from scratch.
QUICK = {"family": "marian"}
FILTERS = "similarity,language,alignment,length_ratio,cut_short"


def run(name, folder, values, *flags):
    """Gives the rows of the table by label."""
    words = [f"{key}={value}" for key, value in values.items()]
    assert main(["run", name, "-o", str(folder), *flags, "--set", *words]) == 0
    return {row["label"]: row for row in report(folder / "table")["rows"]}


def report(folder):
    return json.loads((folder / "report.json").read_bytes())


@pytest.fixture(scope="module")
def method(data, tmp_path_factory):
    """Runs the recipes that include the baseline in one folder, so that they share its steps."""
    folder = tmp_path_factory.mktemp("methods")
    sets = {role: data / "all" / role for role in ("train", "dev", "test")} | {"train_pairs": 40}

    def run_method(name, **values):
        return run(name, folder, TOY | sets | values)

    run_method.folder = folder
    return run_method


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Domains in made-up languages. The first lacks Polish, and `all` is larger.

    Each letter has one place in a sentence, so a model soon learns to end its output. Synthesis
    would leave out what does not end.
    """
    folder = tmp_path_factory.mktemp("data")
    words = ["".join(letters) for letters in itertools.product("abc", "defg", "hijklm")]
    parts = {name: words[at::4] for at, name in enumerate(("law", "news", "talks", "flores"))}
    for domain, own in (parts | {"all": words}).items():
        for role, part in {"train": own[4:], "dev": own[:2], "test": own[2:4]}.items():
            for code in ("de", "si", "ru", "hi", "pl")[: 4 if domain == "law" else 5]:
                texts = [(word, codecs.encode(word, "rot13")) for word in part]
                write_corpus(texts, folder / domain / role, "en", code)
    return folder


def test_every_shipped_recipe_is_run_here():
    tested = re.findall(r'(?:run|method)\(\s*"([\w-]+)"', Path(__file__).read_text())
    assert set(shipped()) == {*tested, "compare"}


def test_baseline(method):
    assert method("baseline")["baseline"]["test"]["pairs"] == 2


def test_sequence_distillation(method):
    rows = method("sequence-distillation", **STUDENT)
    assert list(rows) == ["baseline", "student-original", "student-distilled"]
    assert report(method.folder / "teacher-text")["pairs"] > 20


def test_forward_translation(method):
    rows = method("forward-translation", source_text="@text/spare-source")
    assert rows["forward"]["training"]["pairs"] > rows["baseline"]["training"]["pairs"]


def test_back_translation(method):
    rows = method("back-translation", target_text="@text/spare-target")
    assert list(rows) == ["baseline", "back-beam", "back-sampling", "back-tagged"]
    plain, sampled, tagged = (
        read_corpus(f"{method.folder}/back-{way}-text/pairs", "en", "de").pairs
        for way in ("beam", "sampling", "tagged")
    )
    assert tagged == [(f"<BT> {source}", target) for source, target in plain]
    assert sampled != plain


def test_diversification(method):
    rows = method("diversification")
    assert rows["diversified"]["training"]["pairs"] > 2 * rows["baseline"]["training"]["pairs"]


def test_denoising(method):
    assert method("denoising", skip=FILTERS)["denoised"]["training"]["pairs"] == 40


def test_transductive(method):
    rows = method("transductive", member_seeds=1)
    assert [row["test"]["seen_sources"] for row in rows.values()] == [0, 2]
    table = (method.folder / "table/table.md").read_text()
    assert "| transductive * |" in table
    assert "transductive has seen the source side of 2 of the 2 test pairs" in table


def test_ladder(data, tmp_path):
    values = {role: data / "all" / role for role in ("train", "dev", "test")} | {"train_pairs": 40}
    values |= {f"{side}_text": f"@text/spare-{side}" for side in ("source", "target")}
    rows = run("ladder", tmp_path, TOY | values | {"skip": FILTERS}, "--jobs", "2")
    assert list(rows) == ["baseline", "r-drop", "augmented", "denoised", "transductive"]
    assert [bool(report(tmp_path / name)["options"]["losses"]) for name in rows] == [0, 1, 1, 1, 1]
    assert "Training" in (tmp_path / ".logs/r-drop.txt").read_text()


def test_multi_domain(data, tmp_path):
    values = TOY | STUDENT | {"data": data, "domains": "law,news", "decoder_layers": 2} | QUICK
    rows = run("multi-domain", tmp_path, values)
    assert len(rows) == len(report(tmp_path / "unseen-table")["rows"]) == 5
    assert re.findall(r"(\w+) chrF", (tmp_path / "table/table.md").read_text()) == [
        "law",
        "news",
        "flores",
    ]
    large, *small = (row["training"]["trainable_parameters"] for row in rows.values())
    assert max(small) < large


def test_multi_domain_t5(twin, data, tmp_path):
    values = {"data": data, "domains": "law", "model": twin("t5"), "systems": "small-original"}
    rows = run("multi-domain-t5", tmp_path, TOY | STUDENT | values | {"epochs": 1})
    assert rows["small-original"]["options"]["target"] == ["de"]
    assert not (tmp_path / "start").exists()


def test_alpha_sweep(data, tmp_path):
    steps = load_recipe("alpha-sweep", {"data": "data"}, tmp_path)
    aligned = [step for step in steps if step.kind == "finetune" and step.options.losses]
    assert [step.options.align_weight for step in aligned] == [1, 2, 3, 4, 5, 6, 7]
    values = {"data": data, "domains": "news", "systems": "small-aligned-7"} | QUICK
    assert list(run("alpha-sweep", tmp_path, TOY | STUDENT | values)) == ["small-aligned-7"]


def test_multilingual_transfer(data, tmp_path):
    values = {role: f"{data}/news/{role}" for role in ("train", "dev", "test")}
    values |= {"to": "hi", "other_languages": "ru,pl"}
    published = {s.name: s.options for s in load_recipe("multilingual-transfer", values, tmp_path)}
    assert (published["start"].encoder_layers, published["start"].decoder_layers) == (35, 3)
    last = published["transferred"]
    assert (last.learning_rate, last.warmup_steps) == (5e-4, 4000)
    rows = run("multilingual-transfer", tmp_path, TOY | values | {"epochs": 1})
    assert [row["training"]["pairs"] for row in rows.values()] == [3 * 14, 14]


def test_indictrans2(twin, data, tmp_path):
    values = {role: f"{data}/news/{role}" for role in ("train", "dev", "test")}
    values |= {
        "to": "hi",
        "model": make_indic_twin(tmp_path / "twin"),
        "epochs": 1,
        "checks": 1,
        "beam": 1,
    }
    run("indictrans2", tmp_path / "out", values | {"trust_languages": True})
    options = report(tmp_path / "out/baseline")["options"]
    assert [options[key] for key in ("learning_rate", "warmup_steps", "dropout")] == [
        3e-5,
        2000,
        0.2,
    ]


def test_groupings(data, tmp_path):
    values = {role: f"{data}/law/{role},{data}/news/{role}" for role in ("train", "test")}
    values |= {"dev": data / "news/dev", "languages": "ru,pl,hi", "groupings": "family,all"}
    rows = run("groupings", tmp_path, TOY | values | {"epochs": 1, "bottleneck_width": 4})
    # One bottleneck: a norm, and two matrices with their biases.
    size = 2 * 32 + (32 * 4 + 4) + (4 * 32 + 32)
    trainable = [row["training"]["trainable_parameters"] / size for row in list(rows.values())[1:]]
    assert trainable == [2 * 4, 2 * 2, 4, 2]
    assert {len(row["test"]["sets"]) for row in rows.values()} == {5}
    assert "Balto-Slavic BLEU | Indo-Iranian BLEU" in (tmp_path / "table/table.md").read_text()


def test_compare(twin, corpus, tmp_path, capsys):
    values = [f"model={twin('t5')}", f"train={corpus}/train", f"general={corpus}/test"]
    values += ["raw=true", "latency_sentences=1", "minutes=0.003"]
    words = ["run", "compare", "-o", str(tmp_path), "--set", *values]
    assert main(words) == 0
    rows = [line.split("|") for line in (tmp_path / "table/table.md").read_text().splitlines()]
    assert [row[1].strip() for row in rows[2:]] == ["base", "full", "lora", "freeze"]
    assert [rows[index][5].strip() for index in (0, 2, 4)] == ["trainable", "-", "6,144"]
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

    toy = {"domains": "Science", "learning_rates": "3e-5", "batch_sizes": "8"}
    toy |= {"models": twin("mbart50")}
    toy |= corpus | {"epochs": "1", "latency_sentences": "1"}
    rows = list(run("um-corpus", tmp_path / "out", toy).values())
    assert [row["test"]["pairs"] for row in rows] == [2] * 4
    tuned = [(row["training"]["learning_rate"], row["training"]["steps"]) for row in rows[1:]]
    assert tuned == [(3e-5, 2)] * 3
