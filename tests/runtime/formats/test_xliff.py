import pytest

from edgemt.errors import InputError

NEW = '<target state="needs-review-translation">'


def version_1(units, languages=' target-language="de"'):
    return f'<xliff><file source-language="en"{languages}><body>{units}</body></file></xliff>'


def unit(content):
    return f"<trans-unit>{content}</trans-unit>"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\n <source>ä</source>\n", f"\n <source>ä</source>\n {NEW}Ä</target>\n"),
        ("<source>a</source><target/>", f"<source>a</source>{NEW}A</target>"),
        (
            "<source>a</source><target state='new'>a</target>",
            "<source>a</source><target state='needs-review-translation'>A</target>",
        ),
        ("<source><![CDATA[a<]]></source>", f"<source><![CDATA[a<]]></source>{NEW}A&lt;</target>"),
        (
            '<source>a</source><seg-source><mrk mtype="seg">a</mrk></seg-source>',
            (
                f'<source>a</source><seg-source><mrk mtype="seg">a</mrk></seg-source>'
                f'{NEW}<mrk mtype="seg">A</mrk></target>'
            ),
        ),
    ],
)
def test_targets_are_filled(fake, before, after):
    kept = unit("<source>b</source><target >c</target>")
    kept += f'<group translate="no">{unit("<source>d</source>")}</group>'
    assert fake.file("a.xlf", version_1(unit(before) + kept)) == version_1(unit(after) + kept)


def test_inline_codes(fake):
    source = 'a <g id="1">b</g> <bpt id="2">[b]</bpt>c<ept id="2">[/b]</ept> <ph id="3">%s</ph>'
    fake.answers["a ⟦b⟧ ⟦c⟧ ◆"] = "◆4 ⟦2C⟧3 ⟦0B⟧1"
    result = fake.file("a.xlf", version_1(unit(f"<source>{source}</source>")))
    expected = '<ph id="3">%s</ph> <bpt id="2">[b]</bpt>C<ept id="2">[/b]</ept> <g id="1">B</g>'
    assert f"{NEW}{expected}</target>" in result


def test_version_2(fake):
    file = (
        '<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"{}><x:file><x:unit>'
        '<x:segment state="{}"><x:source>a <x:mrk translate="no">b</x:mrk></x:source>{}'
        "</x:segment></x:unit></x:file></x:xliff>"
    )
    target = '<x:target>A <x:mrk translate="no">b</x:mrk></x:target>'
    result = fake.file("a.xlf", file.format("", "initial", ""))
    assert result == file.format(' trgLang="de"', "translated", target)


def test_targets_in_the_source_language_are_what_gets_translated(fake):
    english = version_1(unit("<source>key</source><target>shop</target>"), ' target-language="en"')
    result = fake.file("a.xlf", english, source=None)
    assert result == version_1(unit(f"<source>key</source>{NEW}SHOP</target>"))


def test_languages_are_not_mixed(fake):
    with pytest.raises(InputError, match="holds translations into 'de'"):
        fake.file("a.xlf", version_1(unit("<source>a</source><target>b</target>")), target="fr")
