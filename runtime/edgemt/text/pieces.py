"""A translated stretch of text, and which source characters each of its words comes from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex

from edgemt.engines.base import Floats, Ids
from edgemt.text.masking import Restored
from edgemt.text.scripts import TOKEN, UNSPACED
from edgemt.text.sentences import Sentence

_UNSPACED_END = regex.compile(rf"(?<=[{UNSPACED}\u3001-\u303f\uff00-\uffef][”’]?)")
_OPENING = regex.compile(r"[\w\"“„«(]")


@dataclass(frozen=True, slots=True)
class Links:
    # [words, 2]: where each word starts and ends in the piece's text.
    words: Ids
    # Offsets into the whole source text, and each word's attention to them. The two broadcast
    # to [words, offsets].
    offsets: Floats
    weights: Floats


@dataclass(frozen=True, slots=True)
class Piece:
    """The source from `start` to `end` became `text`."""

    start: int
    end: int
    text: str
    links: Links | None = None


def fill_gaps(source: str, pieces: Sequence[Piece], offset: int, spaced: bool) -> list[Piece]:
    """Adds what lies around the pieces in `source`, which starts at `offset`.

    Where the target is `spaced`, it gets the spaces that a source such as Chinese does without.
    """
    filled: list[Piece] = []
    end = offset
    for piece in (*pieces, None):
        start = piece.start if piece else offset + len(source)
        if start > end:
            filled.append(Piece(end, start, source[end - offset : start - offset]))
        elif (
            piece and filled and spaced and _needs_space(source, start - offset, filled[-1], piece)
        ):
            filled.append(Piece(end, end, " "))
        if piece:
            filled.append(piece)
            end = piece.end
    return filled


def _needs_space(source: str, offset: int, before: Piece, after: Piece) -> bool:
    was_unspaced = _UNSPACED_END.match(source, offset) and not _UNSPACED_END.match(
        before.text, len(before.text)
    )
    return bool(was_unspaced and before.text[-1:].strip() and _OPENING.match(after.text))


def link(
    sentence: Sentence, restored: Restored, offsets: Floats, token_ends: Floats, attention: Floats
) -> Links:
    """Gathers token attention into words. Spans and copied words are linked for certain.

    `offsets` are the source tokens' places in the sentence, `token_ends` the output tokens' ends.
    """
    sources = _sources(sentence, restored)
    words = np.array(list(sources), np.int64).reshape(-1, 2)
    # What a copy accounts for explains no other word.
    taken = np.zeros(len(sentence.text) + 1, np.bool_)
    for start, end in filter(None, sources.values()):
        taken[int(start) : math.ceil(end)] = True
    attention = attention * ~taken[offsets.astype(np.int64)]
    weights = np.zeros((len(words), len(offsets) + len(words)), np.float32)
    firsts = np.searchsorted(token_ends, words[:, 0], side="right").clip(max=len(attention) - 1)
    lasts = np.searchsorted(token_ends, words[:, 1]) + 1
    for index, place in enumerate(sources.values()):
        if place is None:
            weights[index, : len(offsets)] = attention[firsts[index] : lasts[index]].mean(axis=0)
        else:
            weights[index, len(offsets) + index] = 1
    places = np.concatenate([offsets, [sum(place or ()) / 2 for place in sources.values()]])
    return Links(words, places + sentence.start, weights)


def _sources(
    sentence: Sentence, restored: Restored
) -> dict[tuple[int, int], tuple[float, float] | None]:
    """The bounds of each output word, with its bounds in the source if it is a copy."""
    unique: dict[str, tuple[int, int] | None] = {}
    for found in TOKEN.finditer(sentence.text):
        word = found[0].casefold()
        if len(word) > 3 or not word.isalpha():  # Short words are alike by chance.
            unique[word] = None if word in unique else found.span()
    sources: dict[tuple[int, int], tuple[float, float] | None] = {}
    end = 0
    for start, span in (*restored.placed, (len(restored.text), None)):
        for found in TOKEN.finditer(restored.text, end, start):
            sources[found.span()] = unique.get(found[0].casefold())
        if span:  # It may be several that were merged, and tags may part them.
            end, stretch = start + len(span.output), (span.end - span.start) / len(span.output)
            for found in TOKEN.finditer(restored.text, start, end):
                first, last = (span.start + (edge - start) * stretch for edge in found.span())
                sources[found.span()] = first, last
    return sources


def even_links(piece: Piece) -> Links:
    """For a piece that came from no attention, such as a copy: words keep their relative places."""
    words = np.array([found.span() for found in TOKEN.finditer(piece.text)], np.int64).reshape(
        -1, 2
    )
    stretch = (piece.end - piece.start) / max(len(piece.text), 1)
    offsets = (piece.start + words.mean(axis=1) * stretch).astype(np.float32)
    return Links(words, offsets[:, None], np.ones((len(words), 1), np.float32))
