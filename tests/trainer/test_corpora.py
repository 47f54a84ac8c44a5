import gzip
import zipfile

import pytest

from edgemt.errors import InputError
from edgemt_trainer.corpora.identify import check_languages
from edgemt_trainer.corpora.read import Corpus, read_corpus
from edgemt_trainer.corpora.sets import read_sets
from edgemt_trainer.corpora.split import split
from edgemt_trainer.options import Data


def read(tmp_path, english, german):
    (tmp_path / "c.en").write_bytes(english)
    (tmp_path / "c.de.gz").write_bytes(gzip.compress(german))
    return read_corpus(str(tmp_path / "c"), "en", "de").pairs


@pytest.mark.parametrize(
    "english",
    [b"one\ntwo\n", b"one\ntwo", b"\xef\xbb\xbfone\r\ntwo\r\n", b"one\rtwo\r", b"one\ntwo\n\n \n"],
)
def test_parallel_files_in_any_dress(tmp_path, english):
    assert read(tmp_path, english, b"eins\nzwei\n") == [("one", "eins"), ("two", "zwei")]


def test_stray_breaks_and_empty_lines_do_not_shift_a_side(tmp_path, capsys):
    found = read(tmp_path, "a\rb\n\nc\u2028d\n".encode(), b"x\ny\nz\n")
    assert found == [("a b", "x"), ("c\u2028d", "z")]
    assert "empty side: 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("english", "message"),
    [(b"a\nb\nc\n", r"c\.en has 3 lines and .* has 2"), (b"a\n\xe4\n", "line 2: not UTF-8")],
)
def test_bad_parallel_files(tmp_path, english, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, english, b"x\ny\n")


def test_a_missing_side_and_a_broken_one(tmp_path):
    (tmp_path / "c.en").write_text("a\n")
    with pytest.raises(InputError, match=r"no corpus at .*, only .*c\.en"):
        read_corpus(str(tmp_path / "c"), "en", "de")
    (tmp_path / "c.de.gz").write_text("not packed")
    with pytest.raises(InputError, match="Cannot unpack"):
        read_corpus(str(tmp_path / "c"), "en", "de")


def test_one_file_with_both_sides(tmp_path):
    (tmp_path / "c.csv").write_text('de,en\neins,"one\nmore"\n')
    assert read_corpus(str(tmp_path / "c.csv"), "en", "de").pairs == [("one more", "eins")]


def test_a_zip_has_english_first_whichever_way_it_is_read(tmp_path):
    path = tmp_path / "um.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("UM/Science/Bi-Science.txt", "Water\r\n水\r\n")
        archive.writestr("UM/Laws/Bi-Laws.txt", "Law\n法\nCourt\n")
        archive.writestr("UM/readme.txt", "About\n")
        archive.writestr("__MACOSX/._Bi-Science.txt", b"\xff")
    assert read_corpus(f"{path}:science", "zh", "en").pairs == [("水", "Water")]
    assert read_corpus(f"{path}:Science", "en", "zh").pairs == [("Water", "水")]
    for name in (str(path), f"{path}:News"):
        with pytest.raises(InputError, match=r"are: Laws, Science\."):
            read_corpus(name, "zh", "en")
    with pytest.raises(InputError, match="2 lines of one language and 1 of the other"):
        read_corpus(f"{path}:Laws", "zh", "en")


def test_swapped_and_mislabelled_languages(pairs):
    corpus = Corpus("c", pairs)
    check_languages(corpus, "en-GB", "de")
    check_languages(corpus, "en", "tlh")  # The identifier cannot judge what it does not know.
    with pytest.raises(InputError, match="swapped"):
        check_languages(corpus, "de", "en")
    with pytest.raises(InputError, match="reads as en to de. It seems mislabelled"):
        check_languages(corpus, "en", "fr")


def test_the_split_is_seeded_and_80_10_10():
    pairs = [(f"s{number}", f"t{number}") for number in range(100)]
    parts = split(pairs, 2, seed=1)
    assert [len(part) for part in parts] == [80, 10, 10]
    assert sorted(pair for part in parts for pair in part) == sorted(pairs)
    assert parts == split(pairs, 2, seed=1) != split(pairs, 2, seed=2)


def test_pairs_linked_through_either_side_stay_together():
    pairs = [(f"s{n}", f"t{n}") for n in range(50)]
    pairs += [(f"S {n}!", f"u{n}") for n in range(50)] + [(f"v{n}", f"U{n}.") for n in range(50)]
    for part in split(pairs, 2, seed=0):
        numbers = [target.strip("tuU.") for _, target in part]
        assert numbers and all(numbers.count(number) == 3 for number in numbers)


def test_overlap_with_training_is_reported(corpus, tmp_path, capsys):
    data = Data(
        source="en",
        target="de",
        train=(str(corpus / "train"),),
        dev=str(corpus / "dev"),
        test=str(corpus / "test"),
        output=tmp_path,
    )
    assert read_sets(data, mix=[str(corpus / "test")]).seen_in_training == {"dev": 0, "test": 6}
    assert "6 of 6 test pairs" in capsys.readouterr().err
