"""Reads a corpus, however it is stored."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import xxhash

from edgemt import languages
from edgemt.console import note
from edgemt.errors import InputError
from edgemt.files import decode, replacing
from edgemt.formats.pairs import READERS, Pair, read_pairs

_LINE_BREAK = re.compile(r"\s*[\r\n]\s*")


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
    """`name` is the prefix of two parallel files, one file with both sides, or `ZIP:DOMAIN`."""
    try:
        found = [
            (_LINE_BREAK.sub(" ", text.strip()), _LINE_BREAK.sub(" ", translation.strip()))
            for text, translation in _read(name, source, target)
        ]
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, RuntimeError) as error:
        raise InputError(f"Cannot unpack {name} ({error}). Fetch or pack it again.") from None
    pairs = [pair for pair in found if all(pair)]
    if not pairs:
        raise InputError(f"{name} holds no pairs of {source} and {target}. Check the file.")
    if len(pairs) < len(found):
        note(f"{name}: pairs left out for an empty side: {len(found) - len(pairs):,}.")
    return Corpus(name, pairs)


def write_corpus(pairs: list[Pair], prefix: Path, source: str, target: str) -> None:
    for side, code in enumerate((source, target)):
        with replacing(Path(f"{prefix}.{code}")) as draft:
            draft.write_bytes("".join(f"{pair[side]}\n" for pair in pairs).encode())


def parallel_files(prefix: str, source: str, target: str) -> list[Path]:
    """Those of the two sides that exist."""
    sides = ([Path(f"{prefix}.{code}{end}") for end in ("", ".gz")] for code in (source, target))
    return [found[0] for side in sides if (found := [path for path in side if path.is_file()])]


def _read(name: str, source: str, target: str) -> Iterable[Pair]:
    if packed := re.fullmatch(r"(.+\.zip)(?::(.+))?", name, re.IGNORECASE):
        pairs = _alternating(Path(packed[1]), packed[2])
        english_is_target = languages.primary(target) == "en"
        return [(second, first) for first, second in pairs] if english_is_target else pairs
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


def _parallel(first: Path, second: Path) -> list[Pair]:
    sources, targets = (
        _lines(gzip.decompress(data) if path.suffix == ".gz" else data, path)
        for path, data in ((first, first.read_bytes()), (second, second.read_bytes()))
    )
    # Blank lines at the end pair up with text only if the files are then equally long.
    if len(sources) != len(targets):
        sources, targets = _trimmed(sources), _trimmed(targets)
    if len(sources) != len(targets):
        raise InputError(
            f"{first} has {len(sources)} lines and {second} has {len(targets)}. "
            f"Each line must be the translation of the same line of the other file."
        )
    return list(zip(sources, targets, strict=True))


def _alternating(path: Path, domain: str | None) -> list[Pair]:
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
        lines = _lines(archive.read(chosen[0]), f"{path}:{chosen[0]}")
    if len(lines) % 2:
        lines = _trimmed(lines)
    if len(lines) % 2:
        raise InputError(
            f"{chosen[0]} in {path} has {len(lines) // 2 + 1} lines of one language and "
            f"{len(lines) // 2} of the other. Each line must be followed by its translation."
        )
    return list(zip(lines[::2], lines[1::2], strict=True))


def _lines(data: bytes, name: object) -> list[str]:
    """A stray carriage return or U+2028 ends no line: that would shift one side."""
    text = decode(data, name).replace("\ufeff", "")
    end = "\n" if "\n" in text else "\r"
    return text.removesuffix(end).split(end) if text else []


def _trimmed(lines: list[str]) -> list[str]:
    while lines and not lines[-1].strip():
        lines.pop()
    return lines
