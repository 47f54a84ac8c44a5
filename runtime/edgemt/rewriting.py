"""For a model that reads and writes text in a form of its own: the way there and back, as data."""

import functools
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Rewriting:
    """Applies each rule in turn, and then swaps characters one for one."""

    # A pattern of the `regex` package, and its replacement.
    rules: Sequence[tuple[str, str]]
    # Two strings of one length: what is swapped, and for what.
    swaps: tuple[str, str] = ("", "")

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Rewriting":
        return cls(rules=tuple(map(tuple, data["rules"])), swaps=tuple(data["swaps"]))

    def apply(self, text: str) -> str:
        for pattern, replacement in self.rules:
            text = _compiled(pattern).sub(replacement, text)
        return text.translate(_table(*self.swaps))

    def trace(self, text: str) -> tuple[str, list[int]]:
        """What `apply` gives, and the offset in `text` that each of its characters came from."""
        origins = list(range(len(text)))
        for pattern, replacement in self.rules:
            parts: list[str] = []
            moved: list[int] = []
            end = 0
            for found in _compiled(pattern).finditer(text):
                written, start = found.expand(replacement), found.start()
                last = min(max(start, found.end() - 1), len(text) - 1)
                parts += text[end:start], written
                moved += origins[end:start]
                moved += (origins[min(start + step, last)] for step in range(len(written)))
                end = found.end()
            if parts:
                text, origins = "".join(parts) + text[end:], moved + origins[end:]
        return text.translate(_table(*self.swaps)), origins

    def apply_across(self, parts: Sequence[str]) -> list[str]:
        """Rewrites the parts as one text, and gives each its share of the result."""
        text, origins = self.trace("".join(parts))
        cuts = (bisect_left(origins, end) for end in accumulate(map(len, parts), initial=0))
        return [text[start:end] for start, end in pairwise(cuts)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Writing:
    """How one language's text differs from the model's form of it."""

    to_model: Rewriting
    from_model: Rewriting
    # Matches the letters that the model would take for this language's own, once rewritten.
    lookalikes: str = ""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Writing":
        ways = {way: Rewriting.from_json(data[way]) for way in ("to_model", "from_model")}
        return cls(**ways, lookalikes=data["lookalikes"])

    def confuses(self, text: str) -> bool:
        return bool(self.lookalikes and _compiled(self.lookalikes).search(text))


_table = functools.cache(str.maketrans)


@functools.cache
def _compiled(pattern: str) -> Any:
    import regex  # Late: most models never need it here.

    return regex.compile(pattern)
