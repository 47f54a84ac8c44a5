from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgemt.text.spans import combine, find_spans

KEPT = [
    "https://example.org/a_(b)?q=1&r=%20#top",
    "www.example.org/help",
    "https://zh.wikipedia.org/wiki/北京",
    "jörg.m+x@müller.example.de",
    *("%s", "%-10.3f", "%2$d", "%(name)s", "%lld", "%@", "%PATH%", "%1", "%%"),
    *("{}", "{0}", "{name!r:>10}", "{{ a.b }}", "${HOME}", "$name", "{% if x %}", "<%= x %>"),
    "{n, plural, one {# file} other {# files}}",
    *(
        "`a b`",
        "max_count",
        "os.path.join()",
        "getUserName",
        "self.name",
        "MAJOR.MINOR.PATCH",
        "example.de/a",
        "std::io::read_line",
    ),
    *("--dry-run", "--out=a/b.txt", "-v", "/usr/bin", "~/a.txt", "C:\\Users\\me", ".gitignore"),
    *("config/app.yaml", "2.10.4", "3.0.0-rc.1", "10.0.0.1:80", "0xFF", "B12", "QX-007-B"),
    *("@someone", "#topic", "</s>", "<extra_id_0>", ">>fr<<", "__de__", "<|eot|>", "&amp;"),
    *("👨‍👩‍👧", "🇨🇦", "👍🏽", "1️⃣"),
]


def found(text):
    return [span.output for span in find_spans(text)]


@pytest.mark.parametrize("span", KEPT)
def test_span_is_found_whole(span):
    assert found(f"Look at {span}, or else {span}.") == [span, span]


@pytest.mark.parametrize(
    "text",
    [
        "It is 100% sure, and 5%of them pay $5.",
        "Use and/or, e.g. at 50 km/h, in the U.S. - well-known facts...",
        "Es waren 1.000.000 Leute bei McDonald mit einem iPhone.",
        "If a < b and c > d, don't.",
        "It ended.Then it began.",
    ],
)
def test_prose_has_no_spans(text):
    assert found(text) == []


def test_spans_end_where_chinese_starts():
    text = (
        "请访问https://example.org/a?b=1获取%s个文件，或写信给a.b@example.org。把max_count设为{n}"
    )
    assert found(text) == ["https://example.org/a?b=1", "%s", "a.b@example.org", "max_count", "{n}"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*KEPT, " ", "a", ".", "{", "%", "<"]), max_size=12).map("".join))
def test_combined_spans_are_apart_and_verbatim(text):
    spans = combine(text, find_spans(text))
    assert all(span.output == text[span.start : span.end] != "" for span in spans)
    assert all(a.end <= b.start for a, b in pairwise(spans))
