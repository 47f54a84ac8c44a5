"""Writes translated pieces as Markdown, so that text stays text and emphasis stays emphasis."""

import re
from collections.abc import Iterator
from dataclasses import replace

from edgemt.formats.pieces import Piece

LINK = "[link"
# The parser's name for each kind of emphasis: its spelling with stars, and its HTML element.
EMPHASIS = {"em": ("*", "em"), "strong": ("**", "strong"), "s": ("~~", "del")}

_SPECIAL = re.compile(
    r"[\\`*\[\]|~]|<(?! )|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|(?<!\S)#(?=#*+\s*+\Z)"
)
_BLOCK_START = re.compile(r"\A(\d+(?=[.)](?:\s|\Z))|(?=[#>+=:-]))")


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def spellings(pieces: list[Piece]) -> Iterator[tuple[str, list[str]]]:
    """Ever safer ways to write `pieces`, each with the emphasis that a parser should find."""
    pieces = _tighten(pieces)
    marks = {index: piece.name[1:] for index, piece in enumerate(pieces) if _is_emphasis(piece)}
    yield _write(pieces), list(marks.values())
    for index, mark in marks.items():
        pieces[index] = replace(pieces[index], raw=EMPHASIS[mark][0])
    yield _write(pieces), list(marks.values())
    for index, mark in marks.items():
        slash = "/" if pieces[index].kind == "close" else ""
        pieces[index] = replace(pieces[index], raw=f"<{slash}{EMPHASIS[mark][1]}>")
    yield _write(pieces), []


def _is_emphasis(piece: Piece) -> bool:
    return piece.name.startswith("*")


def _tighten(pieces: list[Piece]) -> list[Piece]:
    """Moves spaces from the inner edges of emphasis to the outside, and drops empty emphasis."""
    result: list[Piece] = []
    waiting: list[Piece] = []  # Emphasis that opens at the next word.
    space = ""
    for piece in pieces:
        if _is_emphasis(piece) and piece.kind == "open":
            waiting.append(piece)
        elif _is_emphasis(piece) and waiting:
            waiting.pop()
        elif _is_emphasis(piece):
            result.append(piece)
        elif piece.kind == "new" and not piece.text.strip():
            space += piece.text
        elif piece.kind == "new":
            space += piece.text.removesuffix(piece.text.lstrip())
            result += [Piece("new", "", space), *waiting, replace(piece, text=piece.text.strip())]
            waiting, space = [], piece.text[len(piece.text.rstrip()) :]
        elif piece.raw:
            result += [
                Piece("new", "", "" if piece.raw.strip(" \\").startswith("\n") else space),
                *waiting,
                piece,
            ]
            waiting, space = [], ""
    return result


def _write(pieces: list[Piece]) -> str:
    parts = ["\n"]
    for piece in pieces:
        text = piece.raw
        if piece.kind == "new":
            text = escape(piece.text)
            if parts[-1].rstrip(" \t").endswith("\n"):
                text = _BLOCK_START.sub(r"\1\\", text.lstrip())
            elif parts[-1].endswith("]") and text.startswith("("):
                text = "\\" + text
        elif text.startswith("[") and parts[-1].endswith("!"):
            parts[-1] = parts[-1][:-1] + "\\!"  # Or the link would turn into an image.
        elif text.startswith("`") and parts[-1].endswith("`"):
            text = " " + text
        if text:
            parts.append(text)
    if parts[-1].endswith("\\\\"):
        parts[-1] = parts[-1][:-2] + "&#92;"  # A backslash would escape the end of a table cell.
    return "".join(parts[1:])
