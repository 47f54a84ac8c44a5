"""What happens when a model goes wrong in each of the known ways."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.scripted import scramble, scripted


def test_the_sentence_goes_to_the_model_whole_and_spans_follow_its_order():
    translator, engine = scripted(lambda text: "Nach X2 bitte X1 kopieren.")
    result = translator.translate("Copy {file} to https://example.org/a now.")
    assert engine.asked == ["Copy X1 to X2 now."]
    assert (result.text, result.warnings) == (
        "Nach https://example.org/a bitte {file} kopieren.",
        [],
    )


def test_a_stand_in_is_never_one_that_the_text_holds():
    translator, _ = scripted(scramble)
    assert translator.translate("Put %s in x1 now.").text == "Qvu %s jo x1 opx."


def test_unnumbered_placeholders_keep_their_order():
    def swapping(text):
        return scramble(text).replace("X1", "X9").replace("X2", "X1").replace("X9", "X2")

    translator, _ = scripted(swapping)
    result = translator.translate("Copy %d files to %s now.")
    assert (result.text, result.warnings) == ("Dpqz %d gjmft up %s opx.", [])


def test_a_span_that_is_always_lost_is_translated_around_after_two_retries():
    translator, engine = scripted(lambda text: scramble(re.sub(r"X?\d+", "", text)))
    result = translator.translate("Please open {file} now.")
    assert result.text == "Qmfbtf pqfo {file} opx."
    assert "put together around" in result.warnings[0]
    assert len(engine.asked) == 3 + 2
    assert result.confidence < 0.5


def test_a_changed_number_is_hidden_on_the_second_try():
    translator, _ = scripted(lambda text: scramble(text).replace("1948", "1984"))
    result = translator.translate("It burnt in 1948.")
    assert (result.text, result.warnings) == ("Ju cvsou jo 1948.", [])


def test_a_copied_number_gets_the_targets_separators():
    output = scripted(scramble)[0].translate("Pay 1,234,567.50 for 1,500 of type 2.5 now").text
    assert output == "Qbz 1.234.567,50 gps 1.500 pg uzqf 2.5 opx"


def test_a_doubled_percent_sign_stays_doubled():
    translator, _ = scripted(lambda text: scramble(text).replace("%%", "%"))
    assert translator.translate("It is 100%% full").text == "Ju jt 100%% gvmm"


FIRST, SECOND = "The old lift in the east wing is broken,", "so all guests must take the stairs."


@pytest.mark.parametrize(
    "failure",
    [
        pytest.param(lambda text: scramble(text[:20]), id="dropped"),
        pytest.param(lambda text: scramble(text) + " und so" * 5, id="loop"),
        pytest.param(lambda text: " ".join(f"w{n}" for n in range(400)), id="limit"),
        pytest.param(lambda text: "", id="empty"),
        pytest.param(lambda text: text, id="copied"),
    ],
)
def test_a_failed_sentence_is_split_and_tried_again(failure):
    translator, _ = scripted(lambda text: failure(text) if len(text) > 50 else scramble(text))
    result = translator.translate(f"{FIRST} {SECOND}")
    assert (result.text, result.warnings) == (scramble(f"{FIRST} {SECOND}"), [])


def test_what_stays_empty_keeps_its_source_and_warns():
    translator, engine = scripted(lambda text: "")
    result = translator.translate("Close the door.")
    assert result.text == "Close the door."
    assert "came out empty" in result.warnings[0]
    assert len(engine.asked) == 3


def test_input_past_the_models_length_is_split_not_cut():
    text = " ".join(f"item {number}" for number in range(1000, 1400))
    translator, engine = scripted(scramble)
    assert translator.translate(text).text == scramble(text)
    assert max(map(len, engine.asked)) < 200


def test_capitals_are_lowered_for_the_model_and_raised_again():
    translator, engine = scripted(scramble)
    assert translator.translate("CLOSE THE DOOR {name}").text == "DMPTF UIF EPPS {name}"
    translator.translate("NEVER call NASA")
    translator.translate("Please Close The Window")
    assert engine.asked == ["Close the door X1", "Never call NASA", "Please close the window"]


def test_a_lowered_word_that_was_a_name_gets_its_capitals_back():
    translator, _ = scripted({"They joined open now.": "Sie traten jetzt Open bei."}.get)
    assert translator.translate("They joined OPEN now.").text == "Sie traten jetzt OPEN bei."


def test_characters_outside_the_vocabulary_come_through():
    translator, _ = scripted(scramble)
    assert translator.translate("Ask Bożena if 5 m² ≤ it").text == "Btl Bożena jg 5 m² ≤ ju"


def test_text_that_the_model_cannot_read_gets_a_warning():
    result = scripted(scramble)[0].translate("Привет, как дела?")
    assert result.text == "Привет, как дела?"
    assert "lacks those characters" in result.warnings[0]


def test_typographic_marks_are_made_plain_for_a_model_that_lacks_them():
    translator, engine = scripted(scramble)
    translator.translate("It’s “op\u00aden” now")
    assert engine.asked == ['It\'s "open" now']


def test_a_letter_without_a_token_is_recovered():
    translator, _ = scripted(lambda text: "Die Ärzte in Österreich.")
    assert translator.translate("The doctors in Austria.").text == "Die Ärzte in Österreich."


def test_sentences_from_chinese_get_a_space_between_them():
    translator, _ = scripted({"你好。": "Hello.", "再见。": "Goodbye."}.get, "zh", "en")
    assert translator.translate("你好。再见。").text == "Hello. Goodbye."


def test_icu_branches_are_translated_and_its_keywords_are_not():
    text = "You have {n, plural, =0 {no file} other {# new files}} now."
    expected = "Zpv ibwf {n, plural, =0 {op gjmf} other {# ofx gjmft}} opx."
    assert scripted(scramble)[0].translate(text).text == expected


SPANS = ["%s", "{a}", "https://example.org/x", "😀", "`a b`", "B12", "青空"]
WORDS = st.sampled_from(["door", "The", "open.", "now,", "1948", "\n", "\t", "\r\n", *SPANS])
MODELS = [scramble, str, lambda text: "", lambda text: "nein " * 99, lambda text: "X1 X1 ja"]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(WORDS, max_size=14).map(" ".join), st.sampled_from(MODELS))
def test_spans_and_line_ends_survive_any_model(text, model):
    output = scripted(model)[0].translate(text).text
    assert [output.count(span) for span in SPANS] == [text.count(span) for span in SPANS]
    assert re.findall(r"[\r\n\t]", output) == re.findall(r"[\r\n\t]", text)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text(max_size=60))
def test_a_model_that_copies_gives_any_text_back(text):
    assert scripted(str)[0].translate(text).text == text
