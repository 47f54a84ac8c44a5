import gzip
import json
import random
import tracemalloc

import pytest

from edgemt.files import read_lines
from edgemt_trainer.cleaning.cleaner import Cleaner
from edgemt_trainer.cleaning.options import Clean
from edgemt_trainer.cleaning.similarity import ENCODERS, Dissimilar
from edgemt_trainer.cli import main
from edgemt_trainer.corpora import identify
from edgemt_trainer.corpora.lines import stream_lines
from edgemt_trainer.corpora.read import read_corpus, stream_pairs, write_corpus

SENTENCE = "The woman buys a book for the child in the old city."
NOISE = {
    "empty": (SENTENCE, ""),
    "too_long": ("the man " * 76, "der Mann " * 76),
    "copy": (SENTENCE, SENTENCE.upper()),
    "language": (SENTENCE, "La femme achète un livre\tpour l'enfant dans la vieille ville."),
    "cut_short": (SENTENCE, "Die Frau kauft ein Buch für das"),
    "length_ratio": (SENTENCE, "Die Frau kauft ein Buch."),
    "alignment": (
        "The woman buys a book with the old neighbour.",
        "Heute regnet es schon seit vielen Stunden heftig.",
    ),
}


@pytest.fixture(autouse=True)
def identifier_stays_loaded(monkeypatch):
    monkeypatch.setattr(identify, "unload", lambda: None)


def clean(train, output, *flags, skip=("similarity",)):
    words = ["clean", "--from", "en", "--to", "de", "--train", train, "-o", output, *flags]
    return main([*map(str, words), *(["--skip", *skip] if skip else [])])


def test_each_reason_is_counted_and_its_pair_is_set_aside(pairs, tmp_path, capsys):
    spaced = pairs[0][0].replace(" ", "  "), pairs[0][1]
    write_corpus([*pairs, *NOISE.values(), spaced], tmp_path / "raw", "en", "de")
    assert clean(tmp_path / "raw", tmp_path / "out/v1.0") == 0
    assert read_corpus(str(tmp_path / "out/v1.0"), "en", "de").pairs == pairs
    header, *rows = (line.split("\t") for line in read_lines(tmp_path / "out/v1.0.rejects.tsv"))
    assert header == ["number", "reason", "en", "de"]
    assert [row[1] for row in rows] == [*NOISE, "duplicate"]
    assert rows[-1] == ["80", "duplicate", *spaced] and all(len(row) == 4 for row in rows)
    report = json.loads((tmp_path / "out/v1.0.report.json").read_bytes())
    assert report["rejected"] == dict.fromkeys([*NOISE, "duplicate"], 1)
    assert capsys.readouterr().out.split()[-3:] == ["kept", "72", "90.0%"]
    assert clean(tmp_path / "raw", tmp_path / "out/v1.0", skip=["similarity", "duplicate"]) == 0
    assert len(read_lines(tmp_path / "out/v1.0.de")) == 73


def test_a_later_step_reads_the_folder_of_a_cleaning_step(pairs, tmp_path):
    rows = "".join(f"{german}\t{english}\r\n" for english, german in pairs[:9] * 2)
    (tmp_path / "raw.tsv").write_bytes(f"\ufeffde\ten\r\n{rows}".encode())
    (tmp_path / "r.toml").write_text(
        f"""common = {{ from = "en", to = "de", skip = ["similarity"] }}
        step = [{{ name = "one", do = "clean", train = '{tmp_path / "raw.tsv"}' }},
                {{ name = "two", do = "clean", train = "@one/train" }}]"""
    )
    assert main(["run", str(tmp_path / "r.toml"), "-o", str(tmp_path / "run")]) == 0
    assert read_corpus(str(tmp_path / "run/two/train"), "en", "de").pairs == pairs[:9]


@pytest.mark.parametrize(
    ("train", "output", "flags", "message"),
    [
        ("raw", "sub/../raw", [], "would take the place of the input"),
        ("packed", "packed", [], "would take the place of the input"),
        ("raw", "uneven", [], "is no result of cleaning"),
        ("uneven", "out", [], "has 72 lines and"),
        ("void", "out", [], "holds no pairs"),
        ("swapped", "out", [], "or give --skip language"),
        ("raw", "out", ["--skip", "alignmnet"], "Did you mean 'alignment'"),
        ("raw", "out", ["--min-similarity", "0.7"], "no effect while similarity is skipped"),
    ],
)
def test_mistakes_change_no_file(pairs, tmp_path, capsys, train, output, flags, message):
    swapped = [pair[::-1] for pair in pairs]
    for name, part in {"raw": pairs, "uneven": pairs, "swapped": swapped, "void": []}.items():
        write_corpus(part, tmp_path / name, "en", "de")
    (tmp_path / "uneven.de").write_text("eins\n")
    for code in ("en", "de"):
        (tmp_path / f"packed.{code}.gz").write_bytes(gzip.compress(b"text\n"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert clean(tmp_path / train, tmp_path / output, *flags) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_corpus_streams_in_less_memory_than_its_size(tmp_path):
    for code in ("en", "de"):
        (tmp_path / f"c.{code}.gz").write_bytes(gzip.compress((b"word " * 400 + b"\n") * 10_000, 1))
    tracemalloc.start()
    count = sum(1 for _ in stream_pairs(str(tmp_path / "c"), "en", "de"))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 10_000 and peak_bytes < 20e6


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("zho_Hans", "你好，世界。"),
        ("jpn", "はい、そうです。"),
        ("cn", "你好。"),
        ("fra", "Oui ; non !"),
    ],
)
def test_punctuation_stays_however_the_language_is_spelt(code, text):
    skip = ("language", "similarity")
    options = Clean(source="eng", target=code, train=(), skip=skip, output=None)
    assert Cleaner(options, [])([("“Yes.”", text)])[0][0] == ('"Yes."', text)


def test_the_lines_of_one_file(tmp_path):
    (tmp_path / "c.gz").write_bytes(gzip.compress("\ufeffone\r\n\ntwo\rmore\0x".encode()))
    assert list(stream_lines(tmp_path / "c.gz")) == ["one", "", "two more x"]


def test_similarity_is_the_cosine_of_the_two_sides(twin, pairs):
    rule = Dissimilar(ENCODERS["minilm"], str(twin("t5")), 0.9999)
    same = pairs[0][0], pairs[0][0]
    assert rule([pairs[1], same, pairs[2]]) == ["similarity", None, "similarity"]
    assert rule.scores([same]) == pytest.approx([1], abs=1e-5)


def test_an_encoder_that_is_missing_or_lacks_the_language(corpus, tmp_path, capsys):
    flags = "--embeddings-from", tmp_path
    assert clean(corpus / "dev", tmp_path / "out", *flags, skip=()) == 2
    assert "--skip similarity" in capsys.readouterr().err
    options = Clean(source="en", target="si", train=("unread",), output=tmp_path)
    assert "similarity" not in Cleaner(options, []).filters
    assert "not trained on si" in capsys.readouterr().err


def test_misaligned_news_is_removed_without_embeddings(shared, tmp_path):
    pairs = read_corpus(str(shared / "data/ntrex/test"), "en", "de").pairs
    random.Random(0).shuffle(pairs)
    bad, good = [(pairs[n][0], pairs[n + 1][1]) for n in range(150)], pairs[151:]
    write_corpus(bad + good, tmp_path / "raw", "en", "de")
    assert clean(tmp_path / "raw", tmp_path / "out") == 0
    numbers = [int(line.split()[0]) for line in read_lines(tmp_path / "out.rejects.tsv")[1:]]
    assert sum(number <= len(bad) for number in numbers) >= 0.9 * len(bad)
    assert sum(number > len(bad) for number in numbers) <= 0.1 * len(good)
