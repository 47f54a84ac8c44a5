"""Reading users' text, and writing results that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgemt.errors import InputError


def decode(data: bytes, name: object, first_line: int = 1) -> str:
    """UTF-8 bytes as text, with line ends and any byte order mark as they are."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise InputError(f"{name}, line {line}: not UTF-8 text. Save it as UTF-8.") from None


def read_lines(path: Path) -> list[str]:
    """The lines of a text file, without byte order mark or line ends.

    CR ends a line only in a file without LF. A stray one would shift a file against its twin.
    """
    data = path.read_bytes()
    text = decode(data if b"\n" in data else data.replace(b"\r", b"\n"), path)
    text = text.removeprefix("\ufeff")
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def require_utf8(path: Path) -> None:
    """For a bundle's folder: the engines' libraries take their paths as UTF-8."""
    if os.fsencode(path) != str(path).encode(errors="replace"):
        raise InputError(
            f"The engines need a path in UTF-8, and {path} is not. "
            f"Rename that folder, or use a UTF-8 locale."
        )


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path beside `target` to write a file or folder at, and renames it on success."""
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # A pipe or a device must be written to, not replaced.
        return
    if target.is_dir() and target.samefile(os.curdir):  # The shell would be left in the old one.
        raise InputError(
            "The current folder cannot be replaced. Name another, or run this from outside it."
        )
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    unique = f".{target.name}.{os.urandom(4).hex()}"
    draft, older = target.with_name(f"{unique}.partial"), target.with_name(f"{unique}.older")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        if draft.is_dir() and target.is_dir():
            target.rename(older)  # No system renames a folder onto a full one.
        draft.replace(target)
    except OSError as error:
        if str(error.filename).startswith(str(draft)):  # The user knows only the target's name.
            error.filename = str(target)
        raise
    finally:
        if older.exists() and not target.exists():
            older.rename(target)
        for leftover in (draft, older):
            if leftover.is_dir():
                shutil.rmtree(leftover, ignore_errors=True)
            else:
                leftover.unlink(missing_ok=True)
