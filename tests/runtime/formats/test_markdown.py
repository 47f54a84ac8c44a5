import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\ntitle: a\n---\n# a #\n\nb\n===\n", "---\ntitle: a\n---\n# A #\n\nB\n===\n"),
        ("> 1. a\r\n>    *b*\r\n> 2. c\r\n", "> 1. A *B*\r\n> 2. C\r\n"),
        ("> one.  \n> Two\\\n> three\n", "> ONE.  \n> TWO\\\n> THREE\n"),
        ("---\ra: b\r---\rc\rd\r", "---\ra: b\r---\rC D\r"),
        ("- [x] a\n- [ ] ~~b~~\n", "- [x] A\n- [ ] ~~B~~\n"),
        ("a `b`\n\n```\nc\n```\n\n    d\n", "A `b`\n\n```\nc\n```\n\n    d\n"),
        ("| a | a \\| `b\\|c` |\n|-|-|\n| | a |\n", "| A | A \\| `b\\|c` |\n|-|-|\n| | A |\n"),
        ('a [b](c "d") ![e](f) <http://g.h>', 'A [B](c "D") ![E](f) <http://g.h>'),
        ("[a], [b][a], ![a][]\n\n[a]: x 'y'\n", "[A][a], [B][a], ![A][a]\n\n[a]: x 'Y'\n"),
        ("see http://a.b/_c~d now", "SEE http://a.b/_c~d NOW"),
        ('a <kbd>b</kbd> <b title="c">d</b>', 'A <kbd>b</kbd> <b title="C">D</b>'),
        ("> <div>\n> a\n> b\n> </div>\n", "> <div>\n> A B\n> </div>\n"),
        ("<div translate=no>\n\na\n\n</div>\n\nb", "<div translate=no>\n\na\n\n</div>\n\nB"),
        ("a[^n] $x_i$ {{ b }}\n\n[^n]: c d\n", "A[^n] $x_i$ {{ b }}\n\n[^n]: C D\n"),
        ("> [!NOTE]\n> a\n\n# b {#c}\n", "> [!NOTE]\n> A\n\n# B {#c}\n"),
        ("\\*a\\* &lt;b&gt; snake_case", "\\*A\\* \\<B> SNAKE_CASE"),
    ],
)
def test_rewriting(fake, text, expected):
    assert fake.file("a.md", text) == expected


def test_a_sentence_runs_across_lines_and_tags(fake):
    fake.file("a.md", "- Read [the\n  **fine** manual](x) or `man`\n  first.\n")
    assert fake.seen == ["Read ⟦the ⟦fine⟧ manual⟧ or ◆ first."]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("x⟦ y ⟧z", "x _y_ z"),
        ("x⟦y⟧z", "x*y*z"),
        ("这⟦“好”⟧吗", "这<em>“好”</em>吗"),
        ("x ⟦⟧z", "x z"),
    ],
)
def test_emphasis_is_spelt_so_that_it_works(fake, answer, expected):
    fake.answers["a ⟦b⟧ c"] = answer
    assert fake.file("a.md", "a _b_ c") == expected


def test_text_does_not_turn_a_link_into_an_image(fake):
    fake.answers["a ⟦b⟧"] = "Ja!⟦b⟧!"
    assert fake.file("a.md", "a [b](c)") == "Ja\\![b](c)!"


@pytest.mark.parametrize(
    "template",
    [
        '!!! warning "@"\n    @\n\n    - @\n\n          code\n\n@\n',
        "@\n???+ note inline\r\n\r\n\t@\r\n@",
        '- @\n\n    ??? tip "@"\n        !!! note ""\n            @\n',
        '=== "@"\n    ```\n    code\n    ```\n    @\n\n```\n!!! note "code"\n```\n',
        ":::note\n@\n:::\n\n::: tip @\n@\n:::\n",
        ":::note[@]{.text}\n- @\n:::\n\n::: {.text}\n@\n:::",
        "> [!note]\n> @\n\n> [!TIP]- @\n> @\n",
    ],
)
def test_callouts_keep_their_markers(fake, template):
    assert fake.file("a.md", template.replace("@", "text")) == template.replace("@", "TEXT")
