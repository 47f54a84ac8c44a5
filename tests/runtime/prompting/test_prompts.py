import random

import pytest
from tests.support.scripted_causal import CONTROLS, END, VOCABULARY, make_tokenizer, prompted, spelt

from edgemt import InputError, Prompting
from edgemt.prompting.document import Example
from edgemt.prompting.prompts import Prompter, first_line

TOKENIZER = make_tokenizer()
TASK = "Translate from English to German. Give only the translation."
PLAIN = "[en] Yes.\n[de] Ja.\n[en] No.\n[de]"
CHAT = (
    "<|start|>user\n[en] Yes.<|end|><|start|>assistant\n[de] Ja.<|end|>"
    "<|start|>user\n[en] No.<|end|><|start|>assistant\n[de]"
)


@pytest.mark.parametrize(
    ("template", "instruction", "expected"),
    [
        ("plain", False, PLAIN),
        ("plain", True, f"{TASK}\n{PLAIN}"),
        ("chat", False, CHAT),
        ("chat", True, f"<|start|>system\n{TASK}<|end|>{CHAT}"),
    ],
)
def test_templates(template, instruction, expected):
    prompter = Prompter(TOKENIZER, "en", "de", template, instruction)
    prompt = prompter.prompt("No.", [Example("Yes.", "Ja.")])
    assert spelt(prompt) == expected
    assert spelt(token for token in prompt if token >= VOCABULARY) == "[de][de]"
    columns, ends = prompter.source_places("No.")
    assert spelt(prompt[columns]).strip() == "No." and ends[:4] == [0, 1, 2, 3]


def test_an_answer_ends_as_an_example_does():
    assert spelt(Prompter(TOKENIZER, "en", "de", "plain").answer("Ja.")) == " Ja.\n"
    assert Prompter(TOKENIZER, "en", "de", "chat").answer("Ja.") == (*b" Ja.", END)
    assert first_line(" Ja.\r\nNein") == " Ja."


@pytest.mark.parametrize("template", ["plain", "chat"])
def test_no_text_leaves_its_slot(template):
    bits = ["a", " ", "\n", "\r", "\u2028", "\x85", "[de]", "[ EN ]", "[", "de", "]", "[de\n]"]
    bits += CONTROLS.values()
    prompter, rng = Prompter(TOKENIZER, "en", "de", template, False), random.Random(0)

    def skeleton(prompt):
        text = spelt(prompt).lower()
        controls = [token for token in prompt if token in CONTROLS]
        return controls, len(text.splitlines()), text.count("[de]"), text.count("[en]")

    expected = skeleton(prompter.prompt("a", [Example("a", "a")]))
    for _ in range(300):
        text, *sides = ("".join(rng.choices(bits, k=6)) for _ in range(3))
        assert skeleton(prompter.prompt(text, [Example(*sides)])) == expected


def test_a_literal_tag_comes_through():
    translator, engine = prompted()
    assert translator.translate("Type [xx] here.", "en", "xx").text == "Uzqf [xx] ifsf."
    assert engine.prompts[0].count("[xx]") == 1 and "Type X1 here." in engine.prompts[0]


@pytest.mark.parametrize(("context", "kept"), [(81, "ABC"), (80, "BC"), (53, "C"), (52, "")])
def test_the_oldest_examples_go_when_the_context_is_full(context, kept):
    # A pair has 14 tokens and the question 11. Its output may have 4 * 3 + 16.
    prompter = Prompter(make_tokenizer(context), "en", "de", "plain", False)
    request = prompter.request("q", [Example(name, "x") for name in "ABC"])
    pairs = "".join(f"[en] {name}\n[de] x\n" for name in kept)
    assert spelt(request.prefix) == f"{pairs}[en] q\n[de]"


def test_a_long_text_is_split_to_fit_or_refused_raw():
    translator, _ = prompted(context=160, prompting=Prompting(template="plain", instruction=False))
    text = " ".join(f"word{'s' * (n % 5)}{chr(97 + n % 26)}" for n in range(40))
    assert len(translator.translate(text, "en", "xx").text.split()) == 40
    with pytest.raises(InputError, match="no room for its translation"):
        translator.translate(text, "en", "xx", raw=True)


def test_a_model_without_a_chat_template():
    with pytest.raises(InputError, match="no chat template"):
        Prompter(make_tokenizer(has_chat=False), "en", "de", "chat")
    bare = Prompter(make_tokenizer(has_chat=False), "en", "de")
    assert spelt(bare.prompt("No.")) == f"{TASK}\n[en] No.\n[de]"
