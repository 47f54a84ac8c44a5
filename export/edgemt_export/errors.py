from collections.abc import Iterator
from contextlib import contextmanager

from edgemt.errors import EdgemtError


class ExportError(EdgemtError):
    """A checkpoint cannot be found, or cannot be exported faithfully."""


@contextmanager
def naming_what_lacks(origin: str) -> Iterator[None]:
    """Wraps the reading of a checkpoint, where a missing key is a missing part of it."""
    try:
        yield
    except KeyError as error:
        raise ExportError(
            f"{origin} lacks {error.args[0]}, which a translation model of its type needs. "
            f"Save the whole model and its tokenizer with save_pretrained."
        ) from error
