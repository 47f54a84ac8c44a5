import itertools

import pytest
from tests.support.scripted import scramble, scripted
from tests.support.scripted_causal import make_tokenizer as make_causal_tokenizer
from tests.support.scripted_causal import prompted

from edgemt import Document, InputError, Prompting, Translator
from edgemt.loading import Model
from edgemt.models import Models
from edgemt.routes import Marks, Route

ANIMALS = ["cat", "dog", "fox", "hen", "owl", "pig", "rat", "yak", "elk", "bee"]
LINES = [f"The {animal} sleeps." for animal in ANIMALS]


@pytest.fixture
def memory(tmp_path):
    def write(pairs):
        path = tmp_path / "memory.tsv"
        path.write_text("".join(f"{one}\t{other}\n" for one, other in pairs), "utf-8")
        return path

    return write


@pytest.fixture
def animals(memory):
    return memory((line, scramble(line)) for line in LINES)


def names(engine):
    return [" ".join(source.split()[1] for source, _ in shown) for shown in engine.shown]


@pytest.mark.parametrize("selector", [None, "bm25", "coverage", "nearest"])
@pytest.mark.parametrize("raw", [False, True])
def test_the_most_similar_example_is_next_to_the_source(animals, selector, raw):
    translator, engine = prompted(memory=animals, prompting=Prompting(selector=selector))
    result = translator.translate("The yak sleeps on.", "en", "xx", raw=raw)
    assert (result.text, result.warnings) == ("Uif zbl tmffqt po.", [])
    (shown,) = engine.shown
    assert len(set(shown)) == 5 and shown[-1] == ("The yak sleeps.", "Uif zbl tmffqt.")


def test_examples_of_the_previous_prompt_stay_in_front(animals):
    translator, engine = prompted(memory=animals, prompting=Prompting(selector="bm25", examples=2))
    translator.translate("A cat, a dog. A fox, a cat. A cat, a hen.", "en", "xx")
    assert names(engine) == ["dog cat", "cat fox", "cat hen"]
    assert engine.rounds == 1


def test_random_examples_are_drawn_once_and_fill_in_for_missing_ones(animals):
    translator, engine = prompted(memory=animals)
    texts = ["A cat eats.", "A dog eats."]
    translator.translate_batch(texts, "en", "xx", prompting=Prompting(selector="random"))
    translator.translate("Nothing alike.", "en", "xx")
    first, *others = names(engine)
    assert others == [first, first] and len(first.split()) == 5


def test_an_exact_match_needs_no_model_but_raw_asks_it(memory):
    translator, engine = prompted(memory=memory([("The cat sleeps.", "Mine.")]))
    assert translator.translate("The cat sleeps.", "en", "xx").text == "Mine."
    assert not engine.prompts
    assert translator.translate("The cat sleeps.", "en", "xx", raw=True).text != "Mine."


@pytest.mark.parametrize(
    ("source", "target", "shown"),
    [
        ("Send {a} to {b} now", "An {b} nun {a} senden", "Send X1 to X2 now|An X2 nun X1 senden"),
        ("Send %s to %s now", "Sende %s an %s", "Send X1 to X2 now|Sende X1 an X2"),
        ("Send <b>it</b> now", "<b>Es</b> senden", "Send it now|Es senden"),
        (
            "Send <kbd>a</kbd> or <kbd>b</kbd>",
            "Nie <kbd>b</kbd> oder <kbd>a</kbd>",
            "Send X1 or X2|Nie X2 oder X1",
        ),
        ("Send {a} now", "请发送{a}吧", "Send X1 now|请发送X1吧"),
        ("Send {a} now", "Jetzt senden", None),
        ("Send {a} now", "{a} und {a} senden", None),
        ("SEND IT NOW", "JETZT SENDEN", None),
        ("Send now", "Send now", None),
    ],
)
def test_examples_are_masked_like_the_source(memory, source, target, shown):
    translator, engine = prompted(memory=memory([(source, target)]))
    assert translator.translate("Send {file} today", "en", "xx").text == "Tfoe {file} upebz"
    assert ["|".join(pair) for pair in engine.shown[0]] == [shown] * bool(shown)


def test_a_retry_with_other_stand_ins_has_them_in_its_examples(memory):
    pairs = memory([("Open {a} now", "Jetzt {a} öffnen")])
    translator, engine = prompted(lambda text: scramble(text).replace("X1", "it"), memory=pairs)
    assert "{file}" in translator.translate("Send {file} today", "en", "xx").text
    assert engine.shown[1] == [("Open 713 now", "Jetzt 713 öffnen")]


@pytest.mark.parametrize("raw", [False, True])
def test_the_window_moves_in_hops(raw):
    translator, engine = prompted(prompting=Prompting(selector="window", examples=4))
    translator.translate_batch(LINES[:8], "en", "xx", document=Document(), raw=raw)
    assert names(engine)[3:] == [
        "cat dog fox",
        "cat dog fox hen",
        "fox hen owl",
        "fox hen owl pig",
        "owl pig rat",
    ]
    assert engine.shown[1] == [("The cat sleeps.", "Uif dbu tmffqt.")]


def test_random_sentences_of_the_document_change_one_at_a_time():
    translator, engine = prompted(prompting=Prompting(selector="document", examples=3))
    translator.translate(" ".join(LINES), "en", "xx")
    chosen = [set(own.split()) for own in names(engine)]
    for place, (before, now) in enumerate(itertools.pairwise(chosen)):
        assert len(now) == min(place + 1, 3) and now <= before | {ANIMALS[place]}
    assert chosen[-1] not in ({"cat", "dog", "fox"}, {"rat", "yak", "elk"})


def test_separate_texts_and_calls_never_see_each_other():
    translator, engine = prompted(prompting=Prompting(selector="window"))
    translator.translate_batch([" ".join(LINES[:2]), " ".join(LINES[2:4])], "en", "xx")
    translator.translate_segments([(LINES[4],), (LINES[5],)], "en", "xx")
    assert names(engine) == ["", "", "cat", "fox", "", ""]
    assert engine.rounds == 3


@pytest.mark.parametrize(
    ("suffix", "form"), [(".txt", "{}\r\n"), (".html", "<p>{}</p>"), (".md", "{}\n\n")]
)
def test_a_file_is_one_document_with_the_memorys_matches(tmp_path, memory, suffix, form):
    options = {"memory": memory([(LINES[1], "Mine.")]), "prompting": Prompting(selector="window")}
    translator, engine = prompted(**options)
    path = tmp_path / f"in{suffix}"
    path.write_bytes("".join(map(form.format, LINES[:3])).encode())
    for _ in range(2):
        assert translator.translate_file(path, tmp_path / "out", "en", "xx") == []
    assert engine.shown == [[], [(LINES[0], scramble(LINES[0])), (LINES[1], "Mine.")]] * 2


@pytest.mark.parametrize("selector", ["window", "bm25"])
def test_a_stream_asks_what_one_call_asks(animals, selector):
    translator, engine = prompted(memory=animals, prompting=Prompting(selector=selector))
    text = f"A hen eats. {LINES[0]} A pig eats. A <b>hen runs</b>."
    whole = translator.translate(text, "en", "xx").text
    assert "".join(piece.text for piece in translator.stream(text, "en", "xx")) == whole
    assert engine.prompts[:3] == engine.prompts[3:]


def test_corrections_replace_a_sentence_or_a_whole_text():
    translator, engine = prompted()
    document, both = Document(), " ".join(LINES[2:4])
    document.correct("An added pair.", "Added.")
    translator.translate_batch([" ".join(LINES[:2]), both], "en", "xx", document=document)
    document.correct(LINES[0], "First.")
    document.correct(f"{both}\n", "Both.")
    translator.translate(LINES[4], "en", "xx", document=document)
    assert engine.shown[-1] == [
        ("An added pair.", "Added."),
        (LINES[0], "First."),
        (LINES[1], scramble(LINES[1])),
        (both, "Both."),
    ]
    translator.translate(LINES[5], "fr", "xx", document=document)
    assert engine.shown[-1] == [("An added pair.", "Added.")]


def test_doubtful_output_enters_the_window_only_once_corrected():
    translator, engine = prompted(lambda text: text if "cat" in text else scramble(text))
    document = Document()
    translator.translate_batch(LINES[:2], "en", "xx", document=document)
    assert engine.shown[-1] == []
    document.correct(LINES[0], "First.")
    translator.translate(LINES[2], "en", "xx", document=document)
    assert names(engine)[-1] == "cat dog"


def test_a_document_forgets():
    document = Document()
    for number in range(5000):
        document.note(("en", "de"), f"a{number}", "b", "", 0)
    examples = document.examples(("en", "de"))
    assert 1000 <= len(examples) <= 2000 and examples[-1].source == "a4999"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"selector": "best"}, "no selector 'best'. Use one of these: bm25"),
        ({"template": "alpaca"}, "no template 'alpaca'"),
        ({"examples": -1}, "0 to 64 examples"),
        ({"instruction": "Be formal"}, "True or False"),
        ({"selector": "window", "examples": 0}, "no effect"),
        ({"selector": "bm25"}, "needs a memory"),
    ],
)
def test_options_that_cannot_have_effect(options, message):
    with pytest.raises(InputError, match=message):
        prompted(prompting=Prompting(**options))
    with pytest.raises(InputError, match=message):
        prompted()[0].translate("Hello.", "en", "xx", prompting=Prompting(**options))


def test_a_calls_options_go_over_the_translators(animals):
    own = Prompting(selector="random", template="plain")
    translator, engine = prompted(memory=animals, prompting=own)
    translator.translate("A cat eats.", "en", "xx", prompting=Prompting(examples=0))
    assert engine.shown == [[]] and "assistant" not in engine.prompts[0]


def test_a_dedicated_model_refuses_the_options():
    translator, engine = scripted(scramble)
    with pytest.raises(InputError, match="'template' is for a language model"):
        translator.translate("Hello.", prompting=Prompting(template="chat"))
    with pytest.raises(InputError, match="'examples' is for a language model"):
        Translator.of_engine(engine.tokenizer, engine, prompting=Prompting(examples=0))


def test_dedicated_models_come_first_even_through_a_pivot():
    def dedicated(source, target):
        return Model([Route({source: Marks()}, {target: Marks()})], None)

    causal = Model(make_causal_tokenizer().conventions.routes, None, {"own": []}, is_causal=True)
    models = Models([causal, dedicated("fr", "en"), dedicated("en", "de")])
    assert [leg.model.is_causal for leg in models.legs("fr", "de")] == [False, False]
    assert [leg.model for leg in models.legs("de", "fr")] == [causal]
    assert [leg.model for leg in models.legs("en", "de", "own")] == [causal]
