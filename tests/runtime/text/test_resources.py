import pytest

from edgemt import InputError, Translator
from edgemt.text.glossary import Glossary
from edgemt.text.inline import parse_inline
from edgemt.text.memory import Memory


def terms(glossary, text):
    return [(text[span.start : span.end], span.output) for span in Glossary(glossary).find(text)]


def test_the_longest_whole_term_wins():
    glossary = [("side", "Seite"), ("side effect", "Nebenwirkung"), ("Apple", "")]
    found = terms(glossary, "Side effect inside the apple, on Apple's side")
    assert found == [("Side effect", "Nebenwirkung"), ("Apple", "Apple"), ("side", "Seite")]


def test_terms_are_found_without_spaces():
    assert terms([("副作用", "side effect")], "没有副作用吗") == [("副作用", "side effect")]


@pytest.mark.parametrize("engine", ["onnx", "ct2"])
def test_terms_come_out_as_asked(t5_small, tmp_path, engine):
    path = tmp_path / "terms.csv"
    path.write_bytes("\ufeffGerman;English\r\nÖffi;bus\r\n\r\n;Green House\r\n".encode())
    translator = Translator(t5_small, engine=engine, glossary=path)
    text = "The bus stops at the Green House, see https://example.org/bus."
    output = translator.translate(text, "en", "de").text
    assert all(part in output for part in ("Öffi", "Green House", "https://example.org/bus"))


def test_the_memory_serves_whole_texts_and_single_sentences(t5_small, tmp_path):
    path = tmp_path / "memory.tsv"
    path.write_text("Good morning.\tMoin!\nOne. Two.\tEins und zwei.\n", "utf-8")
    translator = Translator(t5_small, memory=path)
    results = translator.translate_batch([" One.  Two.", "Good morning. Thank you."], "en", "de")
    assert (results[0].text, results[0].confidence) == (" Eins und zwei.", 1)
    assert results[1].text.startswith("Moin! ") and "Dank" in results[1].text


def test_a_memory_match_keeps_the_segments_own_tags():
    segment = parse_inline("Click <b>Save</b>")
    found = Memory([("Click <b>Save</b>", "Auf <b>Sichern</b> klicken")]).segment(segment)
    assert found == ("Auf ", segment[1], "Sichern", segment[3], " klicken")
    assert Memory([("Click <b>Save</b>", "Sichern")]).segment(segment) is None


def test_a_missing_glossary_is_an_error_at_once(twin_bundle, tmp_path):
    with pytest.raises(InputError, match=r"terms\.csv"):
        Translator(twin_bundle("t5"), glossary=tmp_path / "terms.csv")
