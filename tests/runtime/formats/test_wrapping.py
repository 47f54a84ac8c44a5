import json

import pytest

from edgemt.formats.wrapping import translate_unwrapped


@pytest.mark.parametrize(("name", "form"), [("a.po", 'msgid {}\nmsgstr ""\n'), ("a.json", "{}")])
def test_a_wrapped_sentence_is_translated_whole(fake, name, form):
    result = fake.file(name, form.format(json.dumps("\nThe file could not\nbe opened.\n")))
    assert [text.strip() for text in fake.seen] == ["The file could not be opened."]
    assert "\\nTHE FILE COULD NOT\\nBE OPENED.\\n" in result.replace('"\n"', "")


@pytest.mark.parametrize(
    "message",
    [
        "  -a, --all   show all of the\n              hidden files\n",
        "add    add a new file\nrm     remove a file",
        "name of file: %s\nsize: %d",
        "red\ngreen",
        "It did not work.\ntry again",
    ],
)
def test_layout_is_not_joined(fake, message):
    fake.file("a.json", json.dumps(message))
    assert fake.seen == [message.strip()]


def test_unchanged_text_keeps_its_wrapping():
    message = "one two three \nfour five six seven eight\nnine"
    assert translate_unwrapped(message, str) == message


def test_placeholders_are_not_wrapped():
    assert translate_unwrapped("a b c\nd", lambda _: "x {{ name }} y") == "x\n{{ name }}\ny"
