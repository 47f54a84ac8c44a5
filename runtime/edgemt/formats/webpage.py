"""HTML pages."""

import re

from edgemt.files import decode
from edgemt.formats.attributes import escape
from edgemt.formats.html_reader import HtmlReader
from edgemt.formats.job import Job, malformed
from edgemt.formats.pieces import Piece, render, translate_pieces

_OTHER_ENCODING = re.compile(
    r"""<(?:meta|\?xml)\b[^<>]*\b(?:charset|encoding)\s*=\s*+["']?+(?!utf-?8)""", re.IGNORECASE
)


def rewrite(data: bytes, job: Job) -> bytes:
    text = decode(data, job.name)
    body = text.removeprefix("\ufeff")
    reader = HtmlReader(job)
    reader.ascii_only = bool(_OTHER_ENCODING.search(text))
    pieces, rest = reader.read(body)
    if rest.strip():
        line = text.count("\n", 0, len(text) - len(rest)) + 1
        raise malformed(
            job.name, line, "a tag, comment or script begins here and never ends. Close it."
        )
    return (text.removesuffix(body) + translate_html(pieces, reader, job) + rest).encode()


def translate_html(pieces: list[Piece], reader: HtmlReader, job: Job) -> str:
    translated = translate_pieces(_split_menus(pieces), job)
    return render(translated, lambda text: escape(text, reader.ascii_only))


def _split_menus(pieces: list[Piece]) -> list[Piece]:
    """Links in a row, with no words before or between them, are not one sentence."""
    result: list[Piece] = []
    in_link = has_words = False
    link_end = 0
    for piece in pieces:
        if piece.kind == "fixed":
            link_end, has_words = 0, False
        elif piece.name in ("a", "label") and piece.kind in ("open", "close"):
            in_link = piece.kind == "open"
            if in_link and link_end and not has_words:
                result[link_end:] = [Piece("fixed", ""), *result[link_end:], Piece("fixed", "")]
            link_end = 0 if in_link else len(result) + 1
        elif not in_link and any(letter.isalpha() or letter == "," for letter in piece.text):
            has_words = True
        result.append(piece)
    return result
