import pytest

SRT = "1\n00:00:01,000 --> 00:00:02,000\n"
VTT = "WEBVTT - a\nKind: captions\n\nNOTE b\n\nSTYLE\n::cue { c }\n\n"
VTT += "d\n00:01.000 --> 00:02.000 line:0\n"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.srt", SRT + "one\ntwo\n", SRT + "ONE TWO\n"),
        ("a.srt", SRT + "- one\n- two\nthree\n", SRT + "- ONE\n- TWO THREE\n"),
        ("a.srt", SRT + "<i>- one\n- two</i>", SRT + "<i>- ONE\n- TWO</i>"),
        ("a.srt", SRT + "{\\an8}a <i>b</i> & c\n", SRT + "{\\an8}A <i>B</i> & C\n"),
        ("a.srt", f"{SRT}a\n{SRT}\n{SRT}b\n", f"{SRT}A\n{SRT}\n{SRT}B\n"),
        ("a.vtt", VTT + "<v Bob>a &amp; b\n<v Al>c\n", VTT + "<v Bob>A &amp; B\n<v Al>C\n"),
        ("a.vtt", VTT + "a <00:01.500><c.x>b</c>\n", VTT + "A <00:01.500><c.x>B</c>\n"),
    ],
)
def test_rewriting(fake, name, text, expected):
    assert fake.file(name, text) == expected


@pytest.mark.parametrize(
    ("answer", "lines"),
    [
        (
            "Warum gibst du nicht einfach zu, dass du Angst hast?",
            "Warum gibst du nicht einfach\nzu, dass du Angst hast?",
        ),
        (
            "一二三四五六七八九十一二，三四五六七八九十一二三",
            "一二三四五六七八九十一二，\n三四五六七八九十一二三",
        ),
        ("a --> <b>", "a → ‹b>"),
    ],
)
def test_lines_are_balanced_and_harmless(fake, answer, lines):
    fake.answers["Why not?"] = answer
    assert fake.file("a.srt", SRT + "Why\nnot?\n") == SRT + lines + "\n"


@pytest.mark.parametrize(
    "cue",
    [
        "[door slams]\nJOHN: Get out.",
        "(sighs)\nnot again",
        "Who is it?\n[knocking]",
        "ANN: Hi.\nMAN 2 (on TV): Hello.",
        "JOHN:\nGet out.",
        "♪ la la ♪\nStop it.",
    ],
)
def test_sounds_and_speakers_keep_their_lines(fake, cue):
    assert fake.file("a.srt", SRT + cue) == SRT + cue.upper()
