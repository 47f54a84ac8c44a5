import json
import subprocess
import sys
from xml.etree import ElementTree

import html5lib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from edgemt.errors import InputError
from edgemt.formats import translate_document

REAL = ["debian-faq.{}.html", "django-auth.{}.po", "semver.{}.md", "sintel.{}.vtt"]
REAL += ["tears-of-steel.{}.srt", "validators.{}.xliff"]
SAVED_AS = {
    "as is": lambda data: data,
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"),
    "no last line end": bytes.rstrip,
}
QUICK = settings(derandomize=True, deadline=None, max_examples=150)
MARKUP = [*"<>&\"'\\`*_[]()!#|~-+=:.1 \n\t\x00aä", "-->", "&amp;", "<b>", "]]>", "\n\n", "1. "]
markup_text = st.lists(st.sampled_from(MARKUP), max_size=12).map("".join)


def page_of(text, name):
    if name.endswith(".md"):
        text = MarkdownIt().enable(["table", "strikethrough"]).render(text)
    return html5lib.parse(text.lstrip("\ufeff"), namespaceHTMLElements=False)


def structure(text, name):
    if name.endswith((".srt", ".vtt")):
        return [line for line in text.splitlines() if "-->" in line or not line.strip()]
    if name.endswith(".po"):
        return [line for line in text.splitlines() if line.startswith(("msgid", "#:"))]
    if name.endswith(".xliff"):
        return [element.tag for element in ElementTree.fromstring(text).iter()]
    return [(element.tag, element.get("href")) for element in page_of(text, name).iter()]


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.parametrize("name", REAL)
def test_real_files_keep_their_structure(real_files, fake, name, language, saved):
    name = name.format(language)
    data = SAVED_AS[saved]((real_files / name).read_bytes())
    assert translate_document(data, name, list, "en", "de") == data
    result = fake.file(name, data.decode())
    assert structure(result, name) == structure(data.decode(), name)
    assert (result == data.decode()) == name.endswith(".de.xliff")  # The only complete one.
    assert result.startswith("\ufeff") == data.startswith(b"\xef\xbb\xbf")
    assert saved != "crlf" or "\n" not in result.replace("\r\n", "")
    assert fake.calls <= 1


@pytest.mark.parametrize("target", ["de", "fr", "ru", "zh", "ar"])
def test_real_catalogue_passes_msgfmt(real_files, fake, msgfmt, target):
    fake.change = lambda text: text.replace("assword", "ässwort")
    result = fake.file("a.po", (real_files / "django-auth.en.po").read_text("utf-8"), target=target)
    assert msgfmt(result).gettext("Set password: %s") == "Set pässwort: %s"


XLIFF = (
    '<xliff><file><body><trans-unit id="1"><source>Hi</source></trans-unit></body></file></xliff>'
)
PLACES = [
    ("a.html", "<p>Hi</p>", "p", None),
    ("a.html", "<img alt='Hi'>", "img", "alt"),
    ("a.html", "<img alt=Hi>", "img", "alt"),
    ("a.md", "Hi\n", "p", None),
    ("a.md", "# Hi\n", "h1", None),
    ("a.md", "- Hi\n", "li", None),
    ("a.md", "|1|\n|-|\n|Hi|\n", "td", None),
    ("a.md", "[Hi](x)\n", "a", None),
    ("a.md", "**Hi**\n", "strong", None),
    ("a.md", '[1](x "Hi")\n', "a", "title"),
]


@pytest.mark.parametrize(("name", "text", "tag", "attribute"), PLACES)
@QUICK
@given(before=markup_text, after=markup_text)
def test_model_output_stays_text_in_pages(new_fake, name, text, tag, attribute, before, after):
    fake = new_fake()
    fake.answers["Hi"] = output = f"{before}x{after}"
    result = fake.file(name, text)
    assert structure(result, name) == structure(text, name)
    element = page_of(result, name).find(f".//{tag}")
    seen = element.get(attribute) if attribute else element.text
    assert seen.split() == output.replace("\0", " ").split()


@QUICK
@given(before=markup_text, after=markup_text)
def test_model_output_stays_text_in_data_files(new_fake, before, after):
    fake = new_fake()
    fake.answers["Hi"] = output = f"{before}x{after}"
    words = output.replace("\0", " ").split()
    assert json.loads(fake.file("a.json", '["Hi"]'))[0].split() == words
    target = ElementTree.fromstring(fake.file("a.xlf", XLIFF)).find(".//target")
    assert target.text.split() == words
    for name, cue in [("a.srt", "1\n"), ("a.vtt", "WEBVTT\n\n")]:
        cue += "00:01.000 --> 00:02.000\nHi\n\n"
        assert structure(fake.file(name, cue), name) == structure(cue, name)


SNIPPETS = ["*", "**", "_", "~~", "`", "[", "]", "](1)", "![", "\\", "&amp;", "<b>", "</b>", "<br>"]
SNIPPETS += ["\n", "\r\n", "\n\n", "  ", " ", "\t", "> ", "- ", "# ", "|", "\n-|-\n", "<div>", "a"]
SNIPPETS += ["<code>", "</code>", "<!-- -->", "</>", "<ab:c>", "[a]: 1\n", "$", "[^1]", "<", "\xa0"]


@pytest.mark.parametrize("name", ["a.md", "a.html"])
@settings(QUICK, max_examples=500)
@given(st.lists(st.sampled_from(SNIPPETS), max_size=20).map("".join))
def test_unchanged_text_keeps_its_bytes_beside_changed_text(new_fake, name, text):
    fake = new_fake()
    fake.change = lambda text: text.replace("Hi", "Hallo")
    text += ">"
    assert fake.file(name, f"<p>Hi</p>\n\n{text}") == f"<p>Hallo</p>\n\n{text}"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.rtf", b"", "does not know the file type '.rtf'"),
        ("a.md", b"x" * 10_000_001, "larger than 10 MB"),
        ("a.md", b"ok\n\xe4", "a.md, line 2: not UTF-8"),
        ("a.md", b"ok\n\n" + b">" * 50 + b"deep", "line 3: nested more than 40"),
        ("a.json", b'{"a": "b",\n"c" "d"}', "a.json, line 2: not valid JSON"),
        ("a.json", b"\n" + b"[" * 100_000, "line 2: nested more than 100"),
        ("a.html", b"<p>ok\n<a href='x>no", "line 2: a tag, comment or script"),
        ("a.html", b"<p>ok\n<script>let x", "line 2: a tag, comment or script"),
        ("a.srt", b"1\n00:00:01,000 -> 00:00:02,000\nHi", "line 2: expected a cue's times"),
        ("a.srt", b"1\n00:00:01,000 --> 00:00:02,000\nHi\n\nthere", "line 5: expected a cue's"),
        ("a.html", b"\n&#" + b"9" * 5000, "line 2: this &#number; is too long"),
        ("a.vtt", b"00:01.000 --> 00:02.000\nHi", "line 1: a WebVTT file must begin"),
        ("a.po", b'msgid "a"\nmsgstr "b\n', "line 2: expected a comment"),
        ("a.po", b'msgid "a"\n\nmsgid "b"\n', "line 3: expected msgid_plural or msgstr"),
        ("a.po", b'\nmsgid "a"\n', "line 2: the last message has no msgstr"),
        ("a.po", b'msgid "a\\q"\nmsgstr ""\n', "line 1: unknown escape"),
        ("a.xlf", b"<xliff>\n<file></xliff>", "line 2: not valid XML: mismatched tag"),
        ("a.xlf", b"<html/>", "line 1: expected <xliff>"),
        ("a.xlf", b"<xliff>" * 200, "nested more than 100"),
        ("a.xlf", b'<!DOCTYPE x [\n<!ENTITY e "ha">]><xliff>&e;</xliff>', "line 2: .* entities"),
        ("a.xlf", b'<!DOCTYPE x SYSTEM "x.dtd"><xliff>&e;</xliff>', "does not expand XML entities"),
        ("a.docx", b"not a zip", "cannot be read as a DOCX file"),
    ],
    ids=lambda value: str(value[:24]),
)
def test_bad_files_are_refused_before_translating(fake, name, data, message):
    with pytest.raises(InputError, match=message):
        translate_document(data, name, fake, "en", "de")
    assert fake.calls == 0


def test_repeated_text_is_asked_once_and_keeps_its_own_tags(fake):
    result = fake.file("A.HTM", "<p>go <b>on</b><p>go <i>on</i><p>42")
    assert result == "<p>GO <b>ON</b><p>GO <i>ON</i><p>42"
    assert fake.seen == ["go ⟦on⟧"]


def test_empty_output_keeps_the_source(fake):
    fake.answers["Hi"] = " "
    assert fake.file("a.json", '["Hi", "Bye"]') == '["Hi", "BYE"]'


def test_formats_load_on_demand():
    code = "import sys, edgemt.formats; print({'babel', 'markdown_it'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
