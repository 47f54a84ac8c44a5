"""Reads the text of one language, from a corpus or from a file of its own."""

from collections.abc import Sequence
from pathlib import Path

from edgemt.errors import InputError
from edgemt.formats.pairs import READERS
from edgemt_trainer.corpora.identify import check_language
from edgemt_trainer.corpora.lines import stream_lines
from edgemt_trainer.corpora.read import parallel_files, read_corpus


def read_texts(names: Sequence[str], language: str, other: str, is_trusted: bool) -> list[str]:
    """Several as one. Unless they are trusted, each must read as `language`."""
    lines = []
    for name in names:
        own = read_text(name, language, other)
        if not is_trusted:
            check_language(name, own, language)
        lines += own
    return lines


def read_text(name: str, language: str, other: str) -> list[str]:
    """`name` is a corpus of both languages, a PREFIX with this side alone, or a plain file."""
    path, sides = Path(name), parallel_files(name, language, language)
    has_pairs = Path(name.lower().removesuffix(".gz")).suffix in (*READERS, ".zip")
    if not sides and (has_pairs or not path.is_file()):
        return [text for text, _ in read_corpus(name, language, other).pairs]
    if not sides and Path(name.removesuffix(".gz")).suffix == f".{other}":
        raise InputError(f"{name} is named as {other} text, but {language} text is needed.")
    if not (lines := list(filter(None, stream_lines(sides[0] if sides else path)))):
        raise InputError(f"{name} holds no text. Give one sentence a line.")
    return lines
