import gzip
import json
import random

import pytest

from edgemt_bench.overlap import measure_overlap
from edgemt_bench.testset import TestSet


def overlap(corpus, sentences, **more):
    data = TestSet(name="test", source="en", target="de", sentences=sentences, **more)
    return {found.language: found.shares for found in measure_overlap(data, corpus)}


def test_shares_worked_out_by_hand(tmp_path):
    (tmp_path / "train.en").write_bytes("THE dog, sleeps\r\na cat runs\r\n".encode("utf-8-sig"))
    (tmp_path / "train.de.gz").write_bytes(gzip.compress("猫睡\n".encode()))
    sentences, references = ["The dog sleeps.", "", "A cat sleeps well."], ["猫睡了", "", "…"]
    assert overlap(tmp_path / "train", sentences, references=references) == {
        "en": {
            "all": {"exact": 1 / 2, "1-grams": 6 / 7, "2-grams": 3 / 5, "3-grams": 1 / 3}
            | {"4-grams": 0}
        },
        "de": {"all": {"exact": 0, "1-grams": 2 / 3, "2-grams": 1 / 2, "3-grams": 0}},
    }


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_a_search_of_the_text(tmp_path, seed):
    chance = random.Random(seed)
    lines = [" ".join(chance.choices("abcde", k=chance.randint(3, 6))) for _ in range(30)]
    corpus, tests = lines[:20], lines[17:]
    (tmp_path / "memory.tsv").write_text("en\tde\n" + "\tx\n".join([*corpus, ""]))
    shares = overlap(tmp_path / "memory.tsv", tests)["en"]["all"]
    found = [
        any(test[at : at + 5] in line for line in corpus)
        for test in tests
        for at in range(0, len(test) - 4, 2)
    ]
    assert shares["3-grams"] == sum(found) / len(found)
    assert shares["exact"] == sum(test in corpus for test in tests) / len(tests)


def test_a_report_of_the_first_format_still_opens(bench, report, system):
    path = report("old", system("one"))
    fields = json.loads(path.read_bytes()) | {"format_version": 1}
    del fields["data"]["documents"], fields["runs"][0]["overlaps"]
    path.write_text(json.dumps(fields))
    status, out, _ = bench("compare", path)
    assert status == 0 and "100.00" in out
