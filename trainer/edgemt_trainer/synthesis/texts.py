"""Reads the text of one language, from a corpus or from a file of its own."""

import gzip
import zlib
from pathlib import Path

from edgemt.errors import InputError
from edgemt.files import decode
from edgemt.formats.pairs import READERS
from edgemt_trainer.corpora.read import parallel_files, read_corpus


def read_text(name: str, language: str, other: str) -> list[str]:
    """`name` is a corpus of both languages, a PREFIX with this side alone, or a plain file."""
    path, sides = Path(name), parallel_files(name, language, language)
    has_pairs = Path(name.lower().removesuffix(".gz")).suffix in (*READERS, ".zip")
    if not sides and (has_pairs or not path.is_file()):
        return [text for text, _ in read_corpus(name, language, other).pairs]
    if not sides and Path(name.removesuffix(".gz")).suffix == f".{other}":
        raise InputError(f"{name} is named as {other} text, but {language} text is needed.")
    return _lines(sides[0] if sides else path)


def _lines(path: Path) -> list[str]:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"Cannot unpack {path} ({error}). Fetch or pack it again.") from None
    text = decode(data, path).replace("\ufeff", "")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: it holds zero bytes. Save it as UTF-8.")
    if not text.strip():
        raise InputError(f"{path} holds no text. Give one sentence a line.")
    return [line.strip() for line in text.replace("\r", "\n").split("\n") if line.strip()]
