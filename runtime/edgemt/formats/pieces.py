"""Marked-up text as a flat list of pieces, and the way from there to segments and back."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from edgemt.formats.job import Job
from edgemt.segments import Tag

# Besides the kinds of Tag:
#   text    what a reader sees
#   new     translated text, which has no `raw` yet
#   code    opens an element that is kept whole, as one object
#   break   a forced line break, which ends the sentence unless that plainly runs on
#   fixed   markup that no sentence crosses
Kind = Literal["text", "new", "open", "close", "object", "point", "code", "break", "fixed"]

_SPACE = " \t\r\n"
_BAR = re.compile(r"(\|)(?![^{}]{0,200}\})")  # Not the one in {{ name | filter }}.


@dataclass(frozen=True, slots=True)
class Piece:
    kind: Kind
    raw: str  # As the file spells it.
    text: str = ""  # As a reader sees it.
    name: str = ""  # The same in a close as in its open.


def translate_pieces(pieces: Iterable[Piece], job: Job) -> list[Piece]:
    """The pieces in the order of the translation, with `new` ones where text has changed."""
    joined = list(_join_text(_resolve_breaks(_join_code(pieces))))
    partners = _partners(joined)
    result: list[Piece] = []
    start = 0
    for index, piece in enumerate(joined):
        unpaired = piece.kind in ("open", "close", "code") and index not in partners
        if unpaired or piece.kind == "fixed":
            result += _translate_run(joined, start, index, partners, job)
            result.append(piece)
            start = index + 1
    return result + _translate_run(joined, start, len(joined), partners, job)


def changed(pieces: Iterable[Piece]) -> bool:
    return any(piece.kind == "new" for piece in pieces)


def render(pieces: Iterable[Piece], escape: Callable[[str], str]) -> str:
    return "".join(escape(piece.text) if piece.kind == "new" else piece.raw for piece in pieces)


def split_objects(text: str, pattern: re.Pattern[str]) -> list[Piece]:
    """Literal text, in which each match of the one group of `pattern` is an object."""
    return [
        Piece("object", part) if index % 2 else Piece("text", part, part)
        for index, part in enumerate(pattern.split(text))
        if part
    ]


def split_choices(text: str, escape: Callable[[str], str] = str) -> list[Piece]:
    """A message whose plural forms stand between bars, as in Symfony, Laravel and Vue."""
    return [
        Piece("fixed", part) if part == "|" else Piece("text", escape(part), part)
        for part in _BAR.split(text)
        if part
    ]


def collapse(text: str) -> str:
    return re.sub(r"[ \t\r\n\f]+", " ", text)


def _join_code(pieces: Iterable[Piece]) -> list[Piece]:
    result: list[Piece] = []
    start = None
    for piece in pieces:
        result.append(piece)
        if piece.kind == "code":
            start = len(result) - 1
        elif piece.kind == "fixed":
            start = None
        elif start is not None and piece.kind == "close" and piece.name == result[start].name:
            result[start:] = [Piece("object", "".join(inner.raw for inner in result[start:]))]
            start = None
    return result


def _resolve_breaks(pieces: list[Piece]) -> Iterator[Piece]:
    for index, piece in enumerate(pieces):
        if piece.kind != "break":
            yield piece
            continue
        before = "".join(near.text for near in pieces[max(index - 2, 0) : index]).rstrip()[-1:]
        after = "".join(near.text for near in pieces[index + 1 : index + 3]).lstrip()[:1]
        if (before.isalnum() or before == ",") and after.islower():
            yield from (Piece("text", "", " "), replace(piece, kind="point"))
        else:
            yield replace(piece, kind="fixed")


def _join_text(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for is_text, group in groupby(pieces, lambda piece: piece.kind == "text"):
        if is_text:
            texts = list(group)
            yield Piece("text", "".join(p.raw for p in texts), "".join(p.text for p in texts))
        else:
            yield from group


def _partners(pieces: list[Piece]) -> dict[int, int]:
    """The place of each tag's partner, for pairs that nest and hold nothing fixed."""
    partners: dict[int, int] = {}
    opened: list[int] = []
    for index, piece in enumerate(pieces):
        if piece.kind == "open":
            opened.append(index)
        elif piece.kind == "close" and opened and pieces[opened[-1]].name == piece.name:
            partners[index] = opened.pop()
            partners[partners[index]] = index
        elif piece.kind in ("close", "code", "fixed"):
            opened.clear()
    return partners


def _translate_run(
    pieces: list[Piece], start: int, end: int, partners: dict[int, int], job: Job
) -> list[Piece]:
    """Translates `pieces[start:end]`, less the markup around it, which the model need not see."""

    def is_blank(piece: Piece) -> bool:
        return piece.kind == "point" or (piece.kind == "text" and not piece.text.strip(_SPACE))

    first, last = start, end - 1
    while first <= last:
        if is_blank(pieces[first]):
            first += 1
        elif is_blank(pieces[last]):
            last -= 1
        elif partners.get(first) == last:
            first, last = first + 1, last - 1
        elif partners.get(first) == first + 1:
            first += 2
        else:
            inner = _translate_sentences(pieces[first : last + 1], job)
            return pieces[start:first] + inner + pieces[last + 1 : end]
    return pieces[start:end]


def _translate_sentences(pieces: list[Piece], job: Job) -> list[Piece]:
    inner = pieces.copy()
    before = after = ""
    if (head := inner[0]).kind == "text" and (
        before := head.raw.removesuffix(head.raw.lstrip(_SPACE))
    ):
        inner[0] = replace(head, text=head.text.lstrip(_SPACE))
    if (tail := inner[-1]).kind == "text" and (after := tail.raw[len(tail.raw.rstrip(_SPACE)) :]):
        inner[-1] = replace(tail, text=tail.text.rstrip(_SPACE))

    tags: dict[Tag, Piece] = {}
    parts: list[str | Tag] = []
    for piece in inner:
        if piece.kind in ("open", "close", "object", "point"):
            parts.append(tag := Tag(piece.kind, piece.raw))
            tags[tag] = piece
        elif piece.text:
            parts.append(piece.text)
    segment = tuple(parts)
    translation = job.segment(segment)
    if translation is segment:
        return pieces
    new = [tags[part] if isinstance(part, Tag) else Piece("new", "", part) for part in translation]
    return [Piece("text", before, before), *new, Piece("text", after, after)]
