"""Reads the text of one language, from a corpus or from a file of its own."""

from pathlib import Path

from edgemt.errors import InputError
from edgemt.formats.pairs import READERS
from edgemt_trainer.corpora.read import parallel_files, read_corpus, stream_lines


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
