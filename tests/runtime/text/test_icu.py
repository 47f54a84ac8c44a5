import pytest
from tests.support.scripted import scramble, scripted

from edgemt.segments import Tag

NESTED = """{who, select,
  other {
    {n, plural,
\tone {%s}
\tother {# %s}
    }
  }
}"""


@pytest.mark.parametrize(
    "template",
    [
        "{n, plural,\n  one {%s}\n  other {# %s}\n}",
        "{n, plural,\r\n one {\r\n%s\r\n} other {%s}}",
        "{n, plural, one {%s}   other {%s}}",
        NESTED,
    ],
)
def test_a_block_keeps_its_keywords_and_its_layout(template):
    translator, _ = scripted(scramble)
    text = f"Save {template % ('car', 'cars')} now."
    expected = f"Tbwf {template % ('dbs', 'dbst')} opx."
    assert translator.translate(text).text == expected
    assert "".join(piece.text for piece in translator.stream(text)) == expected


def test_a_format_gets_back_only_its_own_tags():
    tag = Tag("object", "<x/>")
    (outcome,) = scripted(scramble)[0].translate_segments(
        [("{n, plural,\n other {", tag, " car}}")]
    )
    assert outcome.segment == ("{n, plural,\n other {", tag, " dbs}}")
