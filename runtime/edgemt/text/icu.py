"""The translatable branches of ICU messages, as in `{n, plural, one {# file} other {# files}}`."""

from collections.abc import Iterator, Mapping

import regex

from edgemt.segments import Segment, Tag
from edgemt.text.flat import Flat
from edgemt.text.spans import BRACES

_CHOICE = regex.compile(
    r"\{\s*\w{1,50}\s*,\s*(?P<type>plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?"
    rf"(?:\s*(?:=\d+|\w{{1,50}})\s*(?P<branch>{BRACES})){{1,50}}\s*\}}"
)
# Text is cut at these before its spans are found, which would lay a block's keywords bare.
_LAYOUT = regex.compile(r"[\n\r\t]| {3}")
# The count's sign, dressed as a placeholder while its branch is translated.
_COUNT = "{#}"


class _Sealed(Tag):
    """The text of a finished block, as an object that nothing cuts."""


class Choices:
    """The blocks of one segment."""

    def __init__(self, segment: Segment) -> None:
        self._flat = flat = Flat.of(segment)
        # A branch may hold objects, as Angular's do. Other tags end a message.
        self._parts = segment if flat.marks else (flat.text,)
        texts = (part for part in self._parts if isinstance(part, str))
        self.branches = [
            branch for text in texts for block in _blocks(text) for *_, branch in _find(text, block)
        ]

    @classmethod
    def of(cls, segment: Segment) -> "Choices | None":
        if not any("{" in part for part in segment if isinstance(part, str)):
            return None
        return choices if (choices := cls(segment)).branches else None

    def filled(self, translations: Mapping[str, str]) -> Segment:
        """The segment with its branches translated. Its translation must be `unsealed`."""
        return tuple(
            piece
            for part in self._parts
            for piece in (self._filled(part, translations) if isinstance(part, str) else [part])
        )

    def _filled(self, text: str, translations: Mapping[str, str]) -> Iterator[str | Tag]:
        plain, done = [], 0
        for block in _blocks(text):
            plain.append(text[done : block.start()])
            filled, done = _with_branches(text, block, translations), block.end()
            if _LAYOUT.search(filled):
                yield from self._flat.parts("".join(plain))
                for part in self._flat.parts(filled):
                    yield _Sealed("object", part) if isinstance(part, str) else part
                plain.clear()
            else:
                plain.append(filled)
        yield from self._flat.parts("".join([*plain, text[done:]]))


def unsealed(segment: Segment) -> Segment:
    return tuple(part.markup if isinstance(part, _Sealed) else part for part in segment)


def _blocks(text: str) -> Iterator[regex.Match[str]]:
    """Unlike other braces, a block's may span lines."""
    return _CHOICE.finditer(text.replace("\n", " "))


def _with_branches(text: str, block: regex.Match[str], translations: Mapping[str, str]) -> str:
    parts, done = [], block.start()
    for start, end, branch in _find(text, block):
        parts += [text[done:start], translations[branch].replace(_COUNT, "#")]
        done = end
    return "".join([*parts, text[done : block.end()]])


def _find(text: str, block: regex.Match[str]) -> Iterator[tuple[int, int, str]]:
    for start, end in block.spans("branch"):
        branch = text[start + 1 : end - 1]
        if block["type"] != "select":
            branch = regex.sub(r"(?<!\{)#", _COUNT, branch)
        yield start + 1, end - 1, branch
