"""The translatable branches of ICU messages, as in `{n, plural, one {# file} other {# files}}`."""

from collections.abc import Iterator, Mapping

import regex

from edgemt.segments import Segment
from edgemt.text.flat import Flat
from edgemt.text.spans import BRACES

_CHOICE = regex.compile(
    r"\{\s*\w{1,50}\s*,\s*(?P<type>plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?"
    rf"(?:\s*(?:=\d+|\w{{1,50}})\s*(?P<branch>{BRACES})){{1,50}}\s*\}}"
)
# The count's sign, dressed as a placeholder while its branch is translated.
_COUNT = "{#}"


def branches(segment: Segment) -> list[str]:
    if not any("{" in part for part in segment if isinstance(part, str)):
        return []
    texts = (part for part in _joined(Flat.of(segment)) if isinstance(part, str))
    return [branch for text in texts for _, _, branch in _find(text)]


def with_branches(segment: Segment, translations: Mapping[str, str]) -> Segment:
    def rewritten(text: str) -> str:
        parts, done = [], 0
        for start, end, branch in _find(text):
            parts += [text[done:start], translations[branch].replace(_COUNT, "#")]
            done = end
        return "".join([*parts, text[done:]])

    flat = Flat.of(segment)
    return tuple(
        piece
        for part in _joined(flat)
        for piece in (flat.parts(rewritten(part)) if isinstance(part, str) else [part])
    )


def _joined(flat: Flat) -> Segment:
    """A branch may hold objects, as Angular's do. Other tags end a message."""
    return flat.segment if flat.marks else (flat.text,)


def _find(text: str) -> Iterator[tuple[int, int, str]]:
    for choice in _CHOICE.finditer(text):
        for start, end in choice.spans("branch"):
            branch = text[start + 1 : end - 1]
            if choice["type"] != "select":
                branch = regex.sub(r"(?<!\{)#", _COUNT, branch)
            yield start + 1, end - 1, branch
