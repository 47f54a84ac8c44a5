"""What the four commands share: UTF-8 streams, and mistakes reported in one line."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence

from edgemt.errors import EdgemtError

INTERRUPTED = 130


def run(
    parser: argparse.ArgumentParser,
    command: Callable[[argparse.Namespace], int | None],
    argv: Sequence[str] | None,
) -> int:
    """Runs `command` on the parsed arguments, and returns the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            return command(parser.parse_args(argv)) or 0
        finally:
            print(end="", flush=True)  # A closed pipe shows now, and not as noise at exit.
    except BrokenPipeError:
        # The reader has all it wants. Python would fail again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except EdgemtError as error:
        note(f"{parser.prog}: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        note(f"{parser.prog}: {cause}")
    return 2


def note(message: str) -> None:
    """Progress and warnings, which stay out of the results."""
    print(message, file=sys.stderr, flush=True)


def positive(text: str) -> int:
    """An argparse type."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Rows as aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
