"""Files with one sentence a line."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import xxhash

from edgemt.errors import InputError
from edgemt.files import replacing
from edgemt.lines import line_batches

_BLOCK_BYTES = 1 << 20


def stream_lines(path: Path) -> Iterator[str]:
    """The lines of one language's file, plain or gzipped, stripped. A line may be empty."""
    with unpacking(path), open_packed(path) as stream:
        yield from map(one_line, Lines(stream, path))


def write_lines(lines: Iterable[str], path: Path) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def digest_of(lines: Iterable[str]) -> str:
    digest = xxhash.xxh3_64()
    for line in lines:
        digest.update(f"{line}\n".encode())
    return digest.hexdigest()


@contextmanager
def unpacking(name: object) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, RuntimeError) as error:
        raise InputError(f"Cannot unpack {name} ({error}). Fetch or pack it again.") from None


def open_packed(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")


@dataclass(slots=True)
class Lines:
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


def one_line(text: str) -> str:
    if "\n" not in text and "\r" not in text:
        return text.strip()
    return " ".join(filter(None, map(str.strip, re.split(r"[\r\n]", text))))
