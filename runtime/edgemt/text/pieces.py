"""A translated stretch of text, and which source characters each of its words comes from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgemt.engines.base import Floats, Ids
from edgemt.text.masking import Restored
from edgemt.text.scripts import TOKEN
from edgemt.text.sentences import Sentence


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
        elif piece and filled and spaced and not source[start - offset - 1].isascii():
            filled.append(Piece(end, end, " "))
        if piece:
            filled.append(piece)
            end = piece.end
    return filled


def link(
    sentence: Sentence, restored: Restored, offsets: Floats, token_ends: Floats, attention: Floats
) -> Links:
    """Gathers token attention into words. Spans and copied words are linked for certain.

    `offsets` are the source tokens' places in the sentence, `token_ends` the output tokens' ends.
    """
    certain: dict[tuple[int, int], float | None] = {}
    end = 0
    source: dict[str, float | None] = {}
    for found in TOKEN.finditer(sentence.text):
        word = found[0].casefold()
        source[word] = None if word in source else sum(found.span()) / 2
    for start, span in (*restored.placed, (len(restored.text), None)):
        for found in TOKEN.finditer(restored.text, end, start):
            is_telling = len(found[0]) > 3 or not found[0].isalpha()
            certain[found.span()] = source.get(found[0].casefold()) if is_telling else None
        if span:
            end = start + len(span.output)
            # A span may be several that were merged, and tags may part them.
            for found in TOKEN.finditer(restored.text, start, end):
                within = (sum(found.span()) / 2 - start) / len(span.output)
                certain[found.span()] = span.start + within * (span.end - span.start)

    words = np.array(list(certain), np.int64).reshape(-1, 2)
    weights = np.zeros((len(words), len(offsets) + len(words)), np.float32)
    firsts = np.searchsorted(token_ends, words[:, 0], side="right").clip(max=len(attention) - 1)
    lasts = np.searchsorted(token_ends, words[:, 1]) + 1
    for index, place in enumerate(certain.values()):
        if place is None:
            weights[index, : len(offsets)] = attention[firsts[index] : lasts[index]].mean(axis=0)
        else:
            weights[index, len(offsets) + index] = 1
    places = np.concatenate([offsets, [place or 0 for place in certain.values()]])
    return Links(words, places + sentence.start, weights)


def even_links(piece: Piece) -> Links:
    """For a piece that came from no attention, such as a copy: words keep their relative places."""
    words = np.array([found.span() for found in TOKEN.finditer(piece.text)], np.int64).reshape(
        -1, 2
    )
    stretch = (piece.end - piece.start) / max(len(piece.text), 1)
    offsets = (piece.start + words.mean(axis=1) * stretch).astype(np.float32)
    return Links(words, offsets[:, None], np.ones((len(words), 1), np.float32))
