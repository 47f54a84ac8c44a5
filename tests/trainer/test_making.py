import gzip
import json
import random
import shlex
import shutil

import pytest
import torch
import transformers
from tests.support import parity
from tests.support.twins import edit_json

from edgemt.bundle import Bundle
from edgemt_export.checkpoints.locate import locate
from edgemt_export.export import export
from edgemt_trainer.cli import main
from edgemt_trainer.codec import Codec
from edgemt_trainer.making.pieces import learn_model, processor_of
from edgemt_trainer.making.text import sample_text

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")

SHAPE = ["--width", 16, "--heads", 2, "--encoder-layers", 2, "--decoder-layers", 1]
# A made-up language, in a script that no twin has, under a code that no model has.
NEW = "qaa"
CIPHER = str.maketrans("abcdefghiklmnorstu", "აბცდეფგჰიკლმნორსტუ")


@pytest.fixture(scope="module")
def text(pairs, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("text") / "all"
    english, german = zip(*pairs, strict=True)
    sides = {"en": english, "de": german, NEW: [line.translate(CIPHER) for line in german]}
    for code, lines in sides.items():
        prefix.with_suffix(f".{code}").write_text("\n".join(lines), "utf-8")
    return prefix


def run(*words):
    return main([str(word) for word in words])


def create(text, output, *flags):
    return run("create", "--from", "en", "--to", "de", "--train", text, "-o", output, *flags)


def extend(model, text, output, *flags):
    return run("extend", model, "--languages", NEW, "--train", text, "-o", output, *flags)


def pieces(folder, line):
    """The ids by edgemt and by transformers, without language marks."""
    ours = Codec(locate(str(folder)), "en", "de").tokenizer.encode(line)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return ours, tokenizer(line, add_special_tokens=False).input_ids


def targets(bundle):
    return {code for route in bundle.manifest.languages for code in route["targets"]}


@pytest.mark.parametrize("family", ["marian", "t5", "m2m_100", "mbart"])
def test_a_new_model_loads_in_transformers_and_exports(family, text, tmp_path):
    further = [] if family == "marian" else ["--languages", NEW]
    folder = tmp_path / "new"
    assert create(text, folder, *SHAPE, "--family", family, "--tags", "<BT>", *further) == 0

    ours, theirs = pieces(folder, "<BT> Die  Frau\u00a0sucht 7 Tische.")
    assert ours == theirs
    codec = Codec(locate(str(folder)), "en", "de")
    assert codec.tokenizer.decode(ours[:1]) == "<BT>"
    assert not codec.is_new
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    source = "translate English to German: " * (family == "t5") + "The man"
    assert list(codec.encode(("The man", "")).source) == tokenizer(source).input_ids
    if family in ("m2m_100", "mbart"):
        forced = Codec(locate(str(folder)), "en", NEW).marks.forced
        assert forced == (tokenizer.convert_tokens_to_ids("__qaa__"),)
    assert parity.original(folder).config.edgemt_untrained

    bundle = export(folder, tmp_path / "bundle", int8=False, engines=("onnx", "ct2"))
    assert targets(bundle) - {"en"} == {"de", *further[1:]}


def test_the_printed_command_trains_the_model(text, tmp_path, capsys):
    assert create(text, tmp_path / "new", *SHAPE) == 0
    printed = capsys.readouterr()
    assert "fills only" in printed.err
    command = shlex.split(printed.out.splitlines()[-1])[1:]
    assert run(*command, "--epochs", 4, "--batch-size", 8, "--checks", 1, "--score-pairs", 0) == 0
    report = json.loads((tmp_path / "new-trained/report.json").read_bytes())["training"]
    assert report["dev_loss_after"] < report["dev_loss_before"] - 0.3


def test_a_deep_encoder_gets_pre_norm_and_the_same_weights_each_time(text, tmp_path):
    for name in "ab":
        assert create(text, tmp_path / name, *SHAPE, "--encoder-layers", 35) == 0
    config = locate(str(tmp_path / "a")).config
    assert (config["model_type"], config["encoder_layers"]) == ("m2m_100", 35)
    for name in ("model.safetensors", "sentencepiece.bpe.model"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--family", "marian", "--encoder-layers", 35], "pre-norm"),
        (["--heads", 3], "3 heads"),
        (["--vocabulary", 50], "--vocabulary 98 or more"),
        (["--languages", "fr"], "no text in fr"),
        (["--languages", "de"], "twice"),
        (["--tags", "BT"], "angle brackets"),
        (["--train", "nowhere"], "no corpus at nowhere"),
    ],
)
def test_mistakes_in_creating_write_nothing(flags, message, text, tmp_path, capsys):
    assert create(text, tmp_path / "new", *SHAPE, *flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


def test_a_folder_of_other_files_is_left_alone(text, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    assert create(text, tmp_path, *SHAPE) == 2
    assert (tmp_path / "config.json").read_text() == "{}"


def test_the_sample_is_bounded_and_balanced_but_keeps_every_character(tmp_path):
    lines = [f"line {number}" for number in range(1000)] + ["ß"]
    (tmp_path / "a.en.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    (tmp_path / "b.de").write_bytes("\ufeffeins\r\n\r\nzwei\r\n".encode())
    sample = sample_text([f"{tmp_path}/a", f"{tmp_path}/b"], ["en", "de"], 1, most_lines=20)
    assert sample.lines["de"] == ["eins", "zwei"]
    assert len(sample.lines["en"]) == 20
    assert max(map(lines.index, sample.lines["en"])) > 500
    assert "ß" in sample.characters
    assert sample.balanced().count("eins") == 10


def test_any_text_of_the_characters_comes_back_unchanged():
    chance, characters = random.Random(0), "abc，²…ﬁ\u200c\u200dකි中😀\\=,\"'▅"
    model = processor_of(learn_model(["a cab"] * 5, set(characters), 100))
    for _ in range(200):
        line = " ".join("".join(chance.choices(characters, k=4)) for _ in range(3))
        assert model.decode(model.encode(line)) == line


@pytest.mark.parametrize(
    "family", ["marian-multi", "t5", "flan-t5", "madlad", "m2m100", "nllb", "mbart50"]
)
def test_extending_adds_a_language_and_changes_nothing_old(family, twin, text, tmp_path):
    base, folder = twin(family), tmp_path / "extended"
    assert extend(base, text, folder) == 0
    line = "Die Frau sucht ein Buch."
    assert pieces(folder, line) == pieces(base, line)
    before, after = (Codec(locate(str(at)), "en", "de") for at in (base, folder))
    example = before.encode(("The woman", line))
    assert after.encode(("The woman", line)) == example

    written = line.translate(CIPHER)
    ours, theirs = pieces(folder, written)
    assert ours == theirs
    assert len(ours) < len(written) * 2 / 3
    codec = Codec(locate(str(folder)), "en", NEW)
    assert not codec.is_new
    assert codec.marks != after.marks
    assert codec.tokenizer.decode(codec.encode(("", written)).target) == written

    inputs = {"input_ids": torch.tensor([example.source])}
    inputs["decoder_input_ids"] = torch.tensor([example.target])
    old, new = (parity.original(at)(**inputs).logits[0] for at in (base, folder))
    kept = old.shape[1] - 8  # Spare rows are put to use.
    torch.testing.assert_close(new[:, :kept], old[:, :kept])
    assert (new.amax(1) <= old.amax(1) + 1e-5).all()
    rows = parity.original(folder).get_input_embeddings().weight[kept + 8 :]
    assert len(rows.unique(dim=0)) == len(rows) > 0


def test_extending_reads_the_tokenizer_files_of_old_checkpoints(twin, text, tmp_path):
    base = shutil.copytree(twin("mbart50"), tmp_path / "base")
    (base / "tokenizer_config.json").write_text('{"tokenizer_file": null}')
    edit_json(base / "config.json", tokenizer_class="MBart50Tokenizer")
    assert extend(base, text, tmp_path / "new") == 0
    ours, theirs = pieces(tmp_path / "new", "sucht ein Buch".translate(CIPHER))
    assert ours == theirs
    assert 3 not in ours  # <unk>


def test_an_added_language_starts_near_its_relative_trains_and_exports(twin, text, tmp_path):
    folder, tuned = tmp_path / "extended", tmp_path / "tuned"
    assert extend(twin("mbart50"), text, folder, "--related", f"{NEW}:de") == 0
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, src_lang="en_XX")
    new, related = tokenizer.convert_tokens_to_ids(["__qaa__", "de_DE"])
    table = parity.original(folder).get_input_embeddings().weight
    assert (table - table[new]).norm(dim=1).argsort()[1] == related

    flags = ["--method", "full", "--epochs", 1, "--checks", 1, "--score-pairs", 0]
    pair = ["--from", "en", "--to", NEW]
    assert run("finetune", folder, *pair, "--train", text, "-o", tuned, *flags) == 0
    export(tuned, tmp_path / "bundle", int8=False, engines=("onnx", "ct2"))
    assert {NEW, "de", "zh"} <= targets(Bundle.open(tmp_path / "bundle"))


@pytest.mark.parametrize(
    ("family", "flags", "message"),
    [
        ("marian-separate", [], "a vocabulary for each side"),
        ("mbart50", ["--related", f"{NEW}:yo"], "no token for yo"),
        ("t5", ["--related", f"{NEW}:de"], "needs no new token"),
        ("t5", ["--related", "de"], "NEW:KNOWN"),
    ],
)
def test_mistakes_in_extending_write_nothing(family, flags, message, twin, text, tmp_path, capsys):
    assert extend(twin(family), text, tmp_path / "new", *flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "new").exists()
