"""Mistakes that the user can mend. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class EdgemtError(Exception):
    """The base of every error that edgemt raises on purpose."""


class BundleError(EdgemtError):
    """A bundle is missing, damaged or too new."""


class LanguageError(EdgemtError):
    """A language is unknown, or no bundle has the pair."""


class InputError(EdgemtError):
    """A text, file or option cannot be used."""


class StoppedError(EdgemtError):
    """A call was cancelled, or ran past its deadline."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps late imports, so that a missing package names the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EdgemtError(
            f"This needs the package {error.name!r}, from edgemt's {extra!r} extra. "
            f'In the edgemt folder, run: pip install ".[{extra}]"'
        ) from error
