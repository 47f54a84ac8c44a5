"""Text with inline tags: what file formats hand to the translator and get back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True, eq=False)
class Tag:
    """Inline markup. Tags compare by identity, so a format can attach its own data to them.

    `open` and `close` nest properly and go around words. An `object` stands in the sentence
    like a noun (a code span, an image). A `point` only marks a place (an anchor, a timestamp).
    """

    kind: Literal["open", "close", "object", "point"]
    markup: str


# One or more sentences. The strings are what a reader sees, with no escapes left in them.
Segment = tuple[str | Tag, ...]

# Returns one segment for each given, with the same tags, each once and properly nested.
TranslateSegments = Callable[[Sequence[Segment]], list[Segment]]
