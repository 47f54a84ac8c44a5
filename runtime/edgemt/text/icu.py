"""The translatable branches of ICU messages, as in `{n, plural, one {# file} other {# files}}`."""

from collections.abc import Iterator, Mapping

import regex

from edgemt.text.spans import BRACES

_CHOICE = regex.compile(
    r"\{\s*\w{1,50}\s*,\s*(?P<type>plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?"
    rf"(?:\s*(?:=\d+|\w{{1,50}})\s*(?P<branch>{BRACES})){{1,50}}\s*\}}"
)
# The count's sign, dressed as a placeholder while its branch is translated.
_COUNT = "{#}"


def branches(text: str) -> list[str]:
    return [branch for _, _, branch in _find(text)] if "{" in text else []


def with_branches(text: str, translations: Mapping[str, str]) -> str:
    parts, done = [], 0
    for start, end, branch in _find(text):
        parts += [text[done:start], translations[branch].replace(_COUNT, "#")]
        done = end
    return "".join([*parts, text[done:]])


def _find(text: str) -> Iterator[tuple[int, int, str]]:
    for choice in _CHOICE.finditer(text):
        for start, end in choice.spans("branch"):
            branch = text[start + 1 : end - 1]
            if choice["type"] != "select":
                branch = regex.sub(r"(?<!\{)#", _COUNT, branch)
            yield start + 1, end - 1, branch
