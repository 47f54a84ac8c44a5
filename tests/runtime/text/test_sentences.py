import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgemt.text.sentences import Cut, Sentence, clauses, split
from edgemt.text.spans import combine, find_spans


def spans(text):
    return combine(text, find_spans(text))


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (
            "en",
            "Dr. Lee came at 9 a.m. on foot.  She left.",
            ["Dr. Lee came at 9 a.m. on foot.", "She left."],
        ),
        ("de", "Am 3. Oktober kam er. Dann ging er.", ["Am 3. Oktober kam er.", "Dann ging er."]),
        ("zh", "你好。今天很好！明天呢？", ["你好。", "今天很好！", "明天呢？"]),
        ("en", '"I am here. You are not," she said.', ['"I am here.', 'You are not," she said.']),
        ("en", "Use `a. B? c` now. Then go.", ["Use `a. B? c` now.", "Then go."]),
        ("en", "\ufeff## Title\r\n- [x] one\ttwo   three", ["Title", "one", "two", "three"]),
        ("en", "🎉 Great news!!! 🎉", ["Great news!"]),
        ("en", "The cake is ready 🎂 Come now", ["The cake is ready", "Come now"]),
        ("en", " 12 \n* * *\n", []),
    ],
)
def test_split(language, text, expected):
    assert [sentence.text for sentence in split(text, spans, language)] == expected


def test_a_text_longer_than_the_window_is_split_alike():
    found = [sentence.text for sentence in split("The door is open. " * 5000, spans, "en")]
    assert found == ["The door is open."] * 5000


def test_clauses_prefer_punctuation_to_the_very_middle():
    text = "If it rains today, we will all stay at home and cook"
    halves = clauses(Sentence(0, text, []), 2, Cut.WORDS)
    assert [half.text for half in halves] == [
        "If it rains today,",
        "we will all stay at home and cook",
    ]


PARTS = ["word", "Word", " ", " ", ". ", ", ", "。", "北", "\n", '"', "{a. b}", "😀", "%s", "!"]
TEXTS = st.lists(st.sampled_from(PARTS), max_size=40).map("".join)


@settings(derandomize=True, deadline=None)
@given(TEXTS, st.integers(2, 6))
def test_no_word_is_lost_and_no_span_is_cut(text, parts):
    end, seen = 0, ""
    for sentence in split(text, spans, "en"):
        for clause in clauses(sentence, parts, Cut.ANYWHERE):
            assert clause.start >= end
            end = clause.start + len(clause.text)
            assert text[clause.start : end] == clause.text
            assert all(span.output == clause.text[span.start : span.end] for span in clause.spans)
            seen += clause.text
    assert (seen.count("w"), seen.count("北")) == (text.count("w"), text.count("北"))
