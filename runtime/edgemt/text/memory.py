"""Earlier translations, reused where the source is the same."""

import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from edgemt.segments import Segment, Tag
from edgemt.text.inline import render

if TYPE_CHECKING:
    from edgemt.prompting.library import Library


class Memory:
    """Matches are exact but for spacing. Of two translations, the later one counts."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self._targets = {_key(source): target.strip() for source, target in pairs if target.strip()}

    @cached_property
    def library(self) -> "Library":
        """The pairs as examples, which only a language model asks for."""
        from edgemt.prompting.library import Library

        return Library(self._targets.items())

    def get(self, text: str) -> str | None:
        found = self._targets.get(_key(text)) if self._targets else None
        if found and "\n" not in text.strip():
            return " ".join(found.splitlines())  # A line stays one line.
        return found

    def segment(self, segment: Segment) -> Segment | None:
        """A match for a whole segment, with the whitespace around it."""
        if not self._targets:
            return None
        text = render(segment)
        body = text.strip().lstrip("\ufeff")
        found = self.get(body) if body else None
        if not found:
            return None
        # A format needs its own tags back, so the match must spell each of them, in order.
        parts: list[str | Tag] = []
        rest = text.replace(body, found, 1)
        for tag in (part for part in segment if isinstance(part, Tag)):
            before, markup, rest = rest.partition(tag.markup) if tag.markup else ("", "", "")
            if not markup:
                return None
            parts += [before, tag]
        return (*parts, rest)


def _key(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))
