"""Reads a corpus, however it is stored."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path, PurePosixPath
from typing import IO

import xxhash

from edgemt import languages
from edgemt.console import note
from edgemt.errors import InputError
from edgemt.files import replacing
from edgemt.formats.pairs import READERS, Pair, read_pairs
from edgemt.lines import line_batches

_ZIP = re.compile(r"(.+\.zip)(?::(.+))?", re.IGNORECASE)
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Corpus:
    # What the user calls it. This reads it again.
    origin: str
    pairs: list[Pair]

    @property
    def digest(self) -> str:
        digest = xxhash.xxh3_64()
        for source, target in self.pairs:
            digest.update(f"{source}\n{target}\n".encode())
        return digest.hexdigest()


def read_corpus(name: str, source: str, target: str) -> Corpus:
    found = list(stream_pairs(name, source, target))
    pairs = [pair for pair in found if all(pair)]
    if not pairs:
        raise InputError(f"{name} holds no pairs of {source} and {target}. Check the file.")
    if len(pairs) < len(found):
        note(f"{name}: pairs left out for an empty side: {len(found) - len(pairs):,}.")
    return Corpus(name, pairs)


def stream_pairs(name: str, source: str, target: str) -> Iterator[Pair]:
    """`name` is the prefix of two parallel files, one file with both sides, or `ZIP:DOMAIN`.

    A side may be empty. Sides of unequal length are refused only at the end.
    """
    with _unpacking(name):
        for text, translation in _read(name, source, target):
            yield _one_line(text), _one_line(translation)


def stream_lines(path: Path) -> Iterator[str]:
    """The lines of one language's file, plain or gzipped, stripped. A line may be empty."""
    with _unpacking(path), _open(path) as stream:
        yield from map(_one_line, _Lines(stream, path))


def corpus_files(name: str, source: str, target: str) -> list[Path]:
    """Every file that `name` may stand for, whether it exists or not."""
    packed = _ZIP.fullmatch(name)
    sides = [Path(f"{name}.{code}{end}") for code in (source, target) for end in ("", ".gz")]
    return [Path(packed[1] if packed else name), *sides]


def write_corpus(pairs: list[Pair], prefix: Path, source: str, target: str) -> None:
    for side, code in enumerate((source, target)):
        with replacing(Path(f"{prefix}.{code}")) as draft:
            draft.write_bytes("".join(f"{pair[side]}\n" for pair in pairs).encode())


def parallel_files(prefix: str, source: str, target: str) -> list[Path]:
    """Those of the two sides that exist."""
    sides = ([Path(f"{prefix}.{code}{end}") for end in ("", ".gz")] for code in (source, target))
    return [found[0] for side in sides if (found := [path for path in side if path.is_file()])]


def _read(name: str, source: str, target: str) -> Iterable[Pair]:
    if packed := _ZIP.fullmatch(name):
        pairs = _alternating(Path(packed[1]), packed[2])
        english_is_target = languages.primary(target) == "en"
        return ((second, first) for first, second in pairs) if english_is_target else pairs
    files = parallel_files(name, source, target)
    if len(files) == 2:
        return _parallel(*files)
    if Path(name).is_file() and Path(name.lower().removesuffix(".gz")).suffix in READERS:
        return read_pairs(Path(name), source, target)
    raise InputError(
        f"There is no corpus at {name}{f', only {files[0]}' if files else ''}. Give the PREFIX of "
        f"PREFIX.{source} and PREFIX.{target} (plain or .gz), a .zip, or one file of these "
        f"types: {', '.join(READERS)}."
    )


def _parallel(first: Path, second: Path) -> Iterator[Pair]:
    with _open(first) as one, _open(second) as other:
        sources, targets = _Lines(one, first), _Lines(other, second)
        yield from (pair for pair in zip_longest(sources, targets) if None not in pair)
    # Blank lines at the end pair up with text only if the files are then equally long.
    if sources.total != targets.total and sources.filled != targets.filled:
        raise InputError(
            f"{first} has {sources.filled} lines and {second} has {targets.filled}. "
            f"Each line must be the translation of the same line of the other file."
        )


def _alternating(path: Path, domain: str | None) -> Iterator[Pair]:
    """UM-Corpus: a text file for each domain, such as Bi-Science.txt, with English first."""
    with zipfile.ZipFile(path) as archive:
        members = [
            (member.stem.removeprefix("Bi-"), str(member))
            for member in map(PurePosixPath, archive.namelist())
            if member.suffix.lower() == ".txt" and not re.match(r"(?i)\.|readme", member.name)
        ]
        chosen = [file for name, file in members if not domain or name.lower() == domain.lower()]
        if len(chosen) != 1:
            names = ", ".join(sorted(name for name, _ in members)) or "none"
            raise InputError(
                f"Name one domain of {path}, as {path}:DOMAIN. Its text files are: {names}."
            )
        with archive.open(chosen[0]) as stream:
            lines = _Lines(stream, f"{path}:{chosen[0]}")
            alternate = iter(lines)
            yield from zip(alternate, alternate, strict=False)
    if lines.total % 2 and lines.filled % 2:
        raise InputError(
            f"{chosen[0]} in {path} has {lines.filled // 2 + 1} lines of one language and "
            f"{lines.filled // 2} of the other. Each line must be followed by its translation."
        )


@contextmanager
def _unpacking(name: object) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, RuntimeError) as error:
        raise InputError(f"Cannot unpack {name} ({error}). Fetch or pack it again.") from None


def _open(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")


@dataclass(slots=True)
class _Lines:
    """A stray carriage return or U+2028 ends no line: that would shift one side."""

    stream: IO[bytes] | gzip.GzipFile
    name: object
    # How many lines have been read, and how many without the blank ones at their end.
    total: int = 0
    filled: int = 0

    def __iter__(self) -> Iterator[str]:
        end = b"\n" if b"\n" in self.stream.read(_BLOCK_BYTES) else b"\r"
        self.stream.seek(0)

        def read(size: int) -> bytes:
            return self.stream.read(size).replace(end, b"\n").replace(b"\0", b" ")

        for batch in line_batches(read, self.name, _BLOCK_BYTES, live=False):
            for marked in batch:
                line = marked.replace("\ufeff", "").strip()
                self.total += 1
                if line:
                    self.filled = self.total
                yield line


def _one_line(text: str) -> str:
    if "\n" not in text and "\r" not in text:
        return text.strip()
    return " ".join(filter(None, map(str.strip, re.split(r"[\r\n]", text))))
