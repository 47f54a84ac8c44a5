"""Chooses the rows of the vocabulary that stay."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from edgemt.tokenizer import Tokenizer
from edgemt_export.model import Model
from edgemt_export.trimming.alphabets import Alphabet, suits_names


@dataclass(frozen=True, slots=True)
class Rows:
    """Whether each id stays."""

    source: NDArray[np.bool_]
    target: NDArray[np.bool_]


def needed_rows(
    model: Model, tokenizer: Tokenizer, alphabet: Alphabet, lines: Iterable[str]
) -> Rows:
    """What the alphabet covers, and what the lines or the model's conventions use."""
    conventions = tokenizer.conventions
    source = np.zeros(len(model.matrices["encoder.embedding"].weight), bool)
    target = np.zeros(len(model.matrices["output"].weight), bool)
    source[[conventions.source_end, conventions.source_unknown]] = True
    target[[conventions.start, conventions.end, conventions.unknown, *conventions.banned]] = True
    for route in conventions.routes:
        for marks in (*route.sources.values(), *route.targets.values()):
            source[[*marks.before, *marks.after]] = target[list(marks.forced)] = True
    for line in lines:
        source[tokenizer.encode(line)] = True

    pieces = ModelProto.FromString(tokenizer.source_model).pieces
    read = [
        (piece.piece.replace("▁", " "), row)
        for piece, row in zip(pieces, tokenizer.source_ids.tolist(), strict=True)
        if piece.type not in (piece.CONTROL, piece.UNKNOWN) and row != conventions.source_unknown
    ]
    used = [text for text, row in read if source[row]]
    # BPE reaches a piece by way of its parts, so those stay with it.
    for_names = (text for text, _ in read if suits_names(text) and not alphabet.covers(text))
    extra = _with_parts([*used, *for_names])

    source[_staying([*read, *conventions.foreign.items()], alphabet, extra)] = True
    # A lone byte of a character decodes to U+FFFD, a symbol, so it stays. Controls have no text.
    written = [spelt.decode(errors="replace") for spelt in tokenizer.spell(range(len(target)))]
    target[_staying([(text, row) for row, text in enumerate(written) if text], alphabet, extra)] = (
        True
    )
    if len(source) == len(target):  # One vocabulary for both sides remains one.
        source = target = source | target
    return Rows(source, target)


def _staying(tokens: Sequence[tuple[str, int]], alphabet: Alphabet, extra: set[str]) -> list[int]:
    """A letter that has no token of its own keeps all the tokens that hold it."""
    texts = {text for text, _ in tokens}
    bound = set(filter(alphabet.covers, set("".join(texts)) - texts - {" "}))
    return [
        row
        for text, row in tokens
        if text in extra or alphabet.covers(text) or not bound.isdisjoint(text)
    ]


def _with_parts(texts: Iterable[str]) -> set[str]:
    return {
        text[start:end]
        for text in texts
        for start in range(len(text))
        for end in range(start + 1, len(text) + 1)
    }
