import pytest

from edgemt.errors import InputError


def header(language, plurals="nplurals=2; plural=(n != 1);", charset="UTF-8"):
    return (
        f'msgid ""\nmsgstr ""\n"Language: {language}\\n"\n'
        f'"Content-Type: text/plain; charset={charset}\\n"\n"Plural-Forms: {plurals}\\n"\n\n'
    )


FILES = '#, c-format\nmsgid "one file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
DONE = 'msgid "yes"\nmsgstr  ""\n  "j" "a"\n\n'


def test_fills_only_what_is_missing(fake, msgfmt):
    obsolete = '#, fuzzy\n#~ msgid "old"\n#~ msgstr "alt"\n\n'
    missing = '#: a.c:1\n{}#| msgid "x"\nmsgctxt "k"\nmsgid "a \\"b\\"\\n\\303\\244"\nmsgstr ""'
    result = fake.file("a.po", header("de_AT") + DONE + obsolete + missing.format(""))
    filled = missing.format("#, fuzzy\n") + '\n"A \\"B\\"\\n"\n"Ä"'
    assert result == header("de_AT") + DONE + obsolete + filled
    assert msgfmt(result).pgettext("k", 'a "b"\nä') == 'A "B"\nÄ'


@pytest.mark.parametrize(
    ("target", "forms", "for_one"),
    [
        ("de", 2, "one Datei"),
        ("pl", 3, "one Datei"),
        ("ru", 3, "%d Dateis"),
        ("zh-CN", 1, "%d Dateis"),
        ("ar", 6, "one Datei"),
    ],
)
def test_plurals_follow_the_target(fake, msgfmt, target, forms, for_one):
    fake.change = lambda text: text.replace("file", "Datei")
    template = header("", 'nplurals=INTEGER; "\n"plural=EXPRESSION;', "CHARSET") + FILES
    result = fake.file("a.pot", template, target=target)
    assert result.count("msgstr[") == forms
    assert "#, fuzzy, c-format\n" in result
    catalogue = msgfmt(result)
    assert catalogue.info()["language"] == target.replace("-", "_")
    assert catalogue.ngettext("one file", "", 1) == for_one
    assert catalogue.ngettext("one file", "", 5) == "%d Dateis"


def test_a_catalogue_keeps_its_own_plural_rule(fake):
    french = header("fr", "nplurals=2; plural=(n > 1);")
    result = fake.file("a.po", french + FILES, target="fr")
    assert result.startswith(french)
    assert result.count("msgstr[") == 2


def test_a_header_is_added(fake, msgfmt):
    assert msgfmt(fake.file("a.po", 'msgid "ä"\nmsgstr ""\n')).gettext("ä") == "Ä"


def test_text_in_the_source_language_is_what_gets_translated(fake):
    result = fake.file("a.po", header("en") + 'msgid "app.title"\nmsgstr "Shop"\n')
    assert result == header("de") + '#, fuzzy\nmsgid "app.title"\nmsgstr "SHOP"\n'


@pytest.mark.parametrize(("held", "target"), [("fr", "de"), ("zh_TW", "zh")])
def test_languages_are_not_mixed(fake, held, target):
    with pytest.raises(InputError, match=f"line 1: this file holds translations into '{held}'"):
        fake.file("a.po", header(held) + DONE + FILES, target=target)


def test_unknown_plural_rules_are_not_guessed(fake):
    with pytest.raises(InputError, match="plural rules of 'qaa' are unknown"):
        fake.file("a.po", FILES, target="qaa")
