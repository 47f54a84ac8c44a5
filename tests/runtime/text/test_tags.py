from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.scripted import scramble, scripted

from edgemt.segments import Tag
from edgemt.text.inline import parse_inline, render

LEXICON = {"the": "die", "red": "rouge", "car": "voiture", "is": "est", "open": "ouverte"}
FRENCH = "die voiture rouge est ouverte."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the <b>red</b> car is open.", "die voiture <b>rouge</b> est ouverte."),
        ("the <b>red</b> <i>car</i> is open.", "die <i>voiture</i> <b>rouge</b> est ouverte."),
        (
            "the <a x='1'><b>red</b> car</a> is open.",
            "die <a x='1'>voiture <b>rouge</b></a> est ouverte.",
        ),
        ("the **red** [car](a_b.md) is open.", "die [voiture](a_b.md) **rouge** est ouverte."),
        ("<p> the red car is open. </p>", "<p> die voiture rouge est ouverte. </p>"),
        ("the red car <b></b>is open.", "die voiture rouge <b></b>est ouverte."),
        ("the red car is &open.", "die voiture rouge est &ouverte."),
    ],
)
def test_tags_follow_their_words_through_reordering(text, expected):
    translator, engine = scripted(lambda _: FRENCH, lexicon=LEXICON)
    assert translator.translate(text).text == expected
    assert engine.asked == ["the red car is open."]


def test_a_tag_may_run_across_sentences():
    lexicon = {word: scramble(word) for word in ["Close", "it", "now", "Open", "the", "door"]}
    translator, _ = scripted(scramble, lexicon=lexicon)
    output = translator.translate("Close it <b>now. Open</b> the door.").text
    assert output == "Dmptf ju <b>opx. Pqfo</b> uif epps."


@pytest.mark.parametrize(
    "kept",
    [
        "5<sup><a href='#n'>2</a></sup>",
        "1,000<sup>3</sup>",
        "H<sub>2</sub>O",
        "2<sup>nd</sup>",
        "<i>12</i><i>50</i>",
    ],
)
def test_an_index_never_fuses_with_its_base(kept):
    assert scripted(scramble)[0].translate(f"It has {kept} now.").text == f"Ju ibt {kept} opx."


def test_a_footnote_mark_stays_at_its_word():
    output = scripted(scramble)[0].translate("The car<sup>1</sup> is red.<sup>2</sup>").text
    assert output == "Uif dbs<sup>1</sup> jt sfe.<sup>2</sup>"


def test_markup_inside_a_formats_string_is_found():
    translator, _ = scripted(lambda _: FRENCH, lexicon=LEXICON)
    (outcome,) = translator.translate_segments([("the <0>red</0> _car_ is open.",)])
    assert outcome.segment == ("die _voiture_ <0>rouge</0> est ouverte.",)


def test_an_icu_branch_may_hold_an_object():
    tag = Tag("object", "<x/>")
    segment = ("{N, plural, =0 {just now} other {", tag, " days ago}}")
    (outcome,) = scripted(scramble)[0].translate_segments([segment])
    assert outcome.segment == ("{N, plural, =0 {kvtu opx} other {", tag, " ebzt bhp}}")


def test_code_elements_are_not_translated():
    output = scripted(scramble)[0].translate("Run <code>the door</code> now").text
    assert output == "Svo <code>the door</code> opx"


@pytest.mark.parametrize("text", ["2 * 3 * 4", "a <b c", "x</i> [y] R&D", "`<b>x</b>`", "*.txt"])
def test_what_has_no_partner_stays_text(text):
    assert parse_inline(text) == (text,)


LEAVES = st.sampled_from(["red", " car ", " ", ". ", "The door", "\n", "%s", "OBJECT", "POINT"])
TREES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=4), max_leaves=14)


def segment_of(tree):
    if isinstance(tree, list):
        inside = [part for child in tree for part in segment_of(child)]
        return [Tag("open", "<g>"), *inside, Tag("close", "</g>")]
    return [Tag(tree.lower(), "<x/>") if tree in ("OBJECT", "POINT") else tree]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TREES, st.sampled_from([scramble, lambda text: scramble(" ".join(text.split()[::-1]))]))
def test_every_tag_comes_back_once_and_well_nested(tree, model):
    segment = tuple(segment_of(tree))
    (outcome,) = scripted(model)[0].translate_segments([segment])

    def partners(parts):
        unclosed, found = [], set()
        for tag in parts:
            if isinstance(tag, Tag) and tag.kind == "open":
                unclosed.append(tag)
            elif isinstance(tag, Tag) and tag.kind == "close":
                found.add((unclosed.pop(), tag))
        return found

    def tags(parts):
        return Counter(part for part in parts if isinstance(part, Tag))

    assert tags(outcome.segment) == tags(segment)
    assert partners(outcome.segment) == partners(segment)
    ElementTree.fromstring(f"<line>{render(outcome.segment)}</line>")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["<b>", "</b>", "<i>", "</i>", "*", "[", "](u)", "a", " ", "&"])))
def test_parsing_loses_nothing(parts):
    assert render(parse_inline("".join(parts))) == "".join(parts)
