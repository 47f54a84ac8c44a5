import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '\ufeff{ "a" :{"b":["c", 1.50, null, "d\\n\\"e\\""]}}',
            '\ufeff{ "a" :{"b":["C", 1.50, null, "D\\n\\"E\\""]}}',
        ),
        (
            '{"@@locale":"en","a":"b","@a":{"description":"c"}}',
            '{"@@locale":"de","a":"B","@a":{"description":"c"}}',
        ),
        (
            '{"a":{"message":"hi $user$","description":"b","placeholders":{"u":{"example":"c"}}}}',
            '{"a":{"message":"HI $user$","description":"b","placeholders":{"u":{"example":"c"}}}}',
        ),
        (
            '{"a":{"message":"b","description":"c"},"d":"e"}',
            '{"a":{"message":"B","description":"C"},"d":"E"}',
        ),
        ('{"$schema":"a","b":"see $t(c.d)"}', '{"$schema":"a","b":"SEE $t(c.d)"}'),
        ('["\\u00c4\\/", "a", "b\\ud800"]', '["\\u00c4\\/", "A", "b\\ud800"]'),
    ],
)
def test_rewriting(fake, text, expected):
    assert fake.file("a.json", text) == expected


def test_plural_forms_between_bars_are_translated_apart(fake):
    assert fake.file("a.json", '"one car | {{ n | x }} cars"') == '"ONE CAR | {{ N | X }} CARS"'
    assert fake.seen == ["one car", "{{ n | x }} cars"]


@pytest.mark.parametrize(
    "value",
    [
        *("en-US", "zh_Hans_CN", "true", "rtl", "#ff0000", "12px", "YYYY-MM-DD", "dd/MM/yyyy"),
        *("HH:mm", "h:mm a", "M/d/y", "MMMM Do, YYYY", "yyyy-MM-dd'T'HH:mm:ssZ", "YYYYMMDD"),
    ],
)
def test_settings_are_not_text(fake, value):
    assert fake.file("a.json", f'["{value}", "a"]') == f'["{value}", "A"]'


@pytest.mark.parametrize("value", ["Add", "mass", "no", "a.m.", "True", "add-on", "Use HH:mm"])
def test_text_that_resembles_a_setting(fake, value):
    assert fake.file("a.json", f'"{value}"') == f'"{value.upper()}"'
