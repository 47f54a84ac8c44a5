"""Reads a corpus, however it is stored."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path, PurePosixPath

from edgemt import languages
from edgemt.console import note
from edgemt.errors import InputError
from edgemt.formats.pairs import READERS, Pair, read_pairs
from edgemt_trainer.corpora.lines import (
    Lines,
    digest_of,
    one_line,
    open_packed,
    unpacking,
    write_lines,
)

_ZIP = re.compile(r"(.+\.zip)(?::(.+))?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Corpus:
    # What the user calls it. This reads it again.
    origin: str
    pairs: list[Pair]

    @property
    def digest(self) -> str:
        return digest_of(chain.from_iterable(self.pairs))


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
    with unpacking(name):
        for text, translation in _read(name, source, target):
            yield one_line(text), one_line(translation)


def corpus_files(name: str, source: str, target: str) -> list[Path]:
    """Every file that `name` may stand for, whether it exists or not."""
    packed = _ZIP.fullmatch(name)
    sides = [Path(f"{name}.{code}{end}") for code in (source, target) for end in ("", ".gz")]
    return [Path(packed[1] if packed else name), *sides]


def write_corpus(pairs: list[Pair], prefix: Path, source: str, target: str) -> None:
    for side, code in enumerate((source, target)):
        write_lines((pair[side] for pair in pairs), Path(f"{prefix}.{code}"))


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
    with open_packed(first) as one, open_packed(second) as other:
        sources, targets = Lines(one, first), Lines(other, second)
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
            lines = Lines(stream, f"{path}:{chosen[0]}")
            alternate = iter(lines)
            yield from zip(alternate, alternate, strict=False)
    if lines.total % 2 and lines.filled % 2:
        raise InputError(
            f"{chosen[0]} in {path} has {lines.filled // 2 + 1} lines of one language and "
            f"{lines.filled // 2} of the other. Each line must be followed by its translation."
        )
