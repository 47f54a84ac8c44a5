"""Takes texts and files apart into segments, so that no thread waits while those are queued."""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

from edgemt.errors import InputError
from edgemt.formats import FORMATS, translate_document
from edgemt.lines import line_batches
from edgemt.segments import Segment, Tag
from edgemt.server.refusal import too_large
from edgemt.text.icu import Choices
from edgemt.text.inline import render

SUFFIXES = (".txt", *FORMATS)
# A request of up to this size is batched with others. A longer one is translated in slices.
SHORT_CHARACTERS = 2000

_BLOCK_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class Parts:
    """`join` takes the translations of `segments`, and gives the translated whole."""

    segments: Sequence[Segment]
    join: Callable[[Sequence[Segment]], bytes]

    @property
    def words(self) -> str:
        """The text without its markup, which would mislead language detection."""
        return " ".join(part for own in self.segments for part in own if isinstance(part, str))


# Takes the source language, where it is known, and the target.
Splitter = Callable[[str | None, str], Parts]


def characters(segments: Iterable[Segment]) -> int:
    """A tag counts as one character, and so does an empty text."""
    parts = (part for segment in segments for part in segment)
    return sum(len(part) if part and isinstance(part, str) else 1 for part in parts)


def text_splitter(text: str) -> Splitter:
    """A long text goes line for line, unless it is an ICU message, whose blocks span lines."""

    def split(source: str | None, target: str) -> Parts:
        if len(text) > SHORT_CHARACTERS and not Choices.of((text,)):
            return _lines(text)
        return Parts([(text,)], lambda done: render(done[0]).encode())

    return split


def html_splitter(text: str) -> Splitter:
    return partial(_document, text.encode(), "q.html")


def file_splitter(data: bytes, name: str, max_characters: int) -> Splitter:
    suffix = PurePath(name).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            f"{name}: edgemt does not know this file type. Use one of: {', '.join(SUFFIXES)}."
        )
    if suffix in FORMATS:
        return partial(_document, data, name)
    return lambda source, target: _lines(_plain_text(data, name, max_characters))


def _plain_text(data: bytes, name: str, max_characters: int) -> str:
    batches = line_batches(io.BytesIO(data).read, name, _BLOCK_BYTES, live=False)
    text = "".join(map("".join, batches))
    if len(text) > max_characters:  # Refused here, before it becomes millions of segments.
        raise too_large("The file's text", max_characters, "characters")
    return text


def _lines(text: str) -> Parts:
    lines_and_gaps = re.split(r"([\r\n]+)", text)

    def join(translations: Sequence[Segment]) -> bytes:
        lines_and_gaps[::2] = map(render, translations)
        return "".join(lines_and_gaps).encode()

    return Parts([(line,) for line in lines_and_gaps[::2]], join)


def _document(data: bytes, name: str, source: str | None, target: str) -> Parts:
    segments: list[Segment] = []

    def collect(asked: Sequence[Segment]) -> list[Segment]:
        segments.extend(asked)
        return segments

    def join(translations: Sequence[Segment]) -> bytes:
        def answer(asked: Sequence[Segment]) -> list[Segment]:
            return [_retagged(*each) for each in zip(translations, segments, asked, strict=True)]

        return translate_document(data, name, answer, source, target)

    translate_document(data, name, collect, source, target)
    return Parts(segments, join)


def _retagged(translation: Segment, first_read: Segment, read_again: Segment) -> Segment:
    """Tags compare by identity, and each reading of a file makes new ones."""
    twins = dict(zip(first_read, read_again, strict=True))
    return tuple(twins[part] if isinstance(part, Tag) else part for part in translation)
