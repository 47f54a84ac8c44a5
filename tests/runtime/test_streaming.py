from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.scripted import ScriptedEngine, make_tokenizer, scramble, scripted

from edgemt.engines.base import GREEDY
from edgemt.loading import Model
from edgemt.models import Models
from edgemt.text.journey import Journey
from edgemt.text.resources import Resources

PARTS = [
    "The door",
    " is red",
    ". ",
    "! ",
    "\n",
    "\n- ",
    " ",
    "**",
    "<b>",
    "</b>",
    "<i>x</i>",
    "%s",
]
PARTS += [
    "你好。",
    "再见",
    '"',
    "[Save](a.b)",
    "`a. B`",
    "&File",
    "{n, plural, one {car} other {cars}}",
]
MODELS = [scramble, str, lambda text: "door", lambda text: scramble(" ".join(text.split()[::-1]))]


def test_each_sentence_is_translated_only_when_it_is_asked_for():
    translator, engine = scripted(scramble)
    pieces = translator.stream("  Red car. <b>Open it. Save it.</b>\n\nNow go.\n")
    assert next(pieces).text == "  Sfe dbs. " and engine.asked == ["Red car."]
    assert [piece.text for piece in pieces] == ["<b>Pqfo ju. Tbwf ju.</b>\n\n", "Opx hp.\n"]


def test_a_space_comes_between_sentences_that_had_none():
    translator, _ = scripted({"你好。": "Hello.", "再见。": "Bye."}.get, "zh", "en")
    assert [piece.text for piece in translator.stream("你好。再见。")] == ["Hello.", " Bye."]


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.sampled_from(PARTS), max_size=14).map("".join), st.sampled_from(MODELS))
def test_the_pieces_join_to_the_whole(text, model):
    translator, _ = scripted(model)
    whole, pieces = translator.translate(text), list(translator.stream(text))
    assert "".join(piece.text for piece in pieces) == whole.text
    assert [warning for piece in pieces for warning in piece.warnings] == whole.warnings
    assert sum(piece.output_tokens for piece in pieces) == whole.output_tokens


def test_a_pivot_is_mentioned_once():
    def model(source, target):
        tokenizer = make_tokenizer(source, target)
        engine = ScriptedEngine(tokenizer, scramble, {})
        return Model(tokenizer.conventions.routes, lambda: (tokenizer, engine))

    legs = Models([model("fr", "en"), model("en", "de")]).legs("fr", "de")
    first, second = Journey(legs, Resources(None, None), GREEDY).stream(("Red car. Now go.",))
    assert (first.text, second.text) == ("Tgf ect. ", "Pqy iq.")
    assert "through en" in first.warnings[0] and not second.warnings
