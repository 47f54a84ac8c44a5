"""The tokenizer of a decoder-only model, which the `tokenizers` library runs."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from edgemt.errors import needs_extra
from edgemt.routes import Marks
from edgemt.tokenizer import SPELLINGS, Conventions, Tokenizer

_DESCRIPTION = "tokenizer.json"


class CausalTokenizer(Tokenizer):
    """Adds no space before a text, so the parts of a prompt can be encoded one by one."""

    def __init__(self, description: str, spellings: bytes, conventions: Conventions) -> None:
        with needs_extra("llm"):
            import tokenizers
        assert conventions.causal
        self.causal = conventions.causal
        self._description = description
        self._cutter = tokenizers.Tokenizer.from_str(description)
        self._cutter.encode_special_tokens = True
        self._controls = frozenset(self.causal.controls) - {conventions.source_unknown}
        self._set_up(spellings, conventions)

    @classmethod
    def read(cls, folder: Path, conventions: Conventions) -> "CausalTokenizer":
        description = (folder / _DESCRIPTION).read_text("utf-8")
        return cls(description, (folder / SPELLINGS).read_bytes(), conventions)

    def _save_cutter(self, folder: Path) -> None:
        (folder / _DESCRIPTION).write_text(self._description, "utf-8")

    @cached_property
    def line_ends(self) -> Sequence[int]:
        """For `Search.ends`: every token that holds a line break, and the control tokens."""
        breaks = np.isin(np.frombuffer(self._spellings, np.uint8), list(b"\r\n")).nonzero()[0]
        holders = np.searchsorted(self._starts, breaks, side="right") - 1
        return tuple(sorted({*holders.tolist(), *self.causal.controls}))

    def encode(self, text: str) -> list[int]:
        return self._plain(self._cutter.encode(text, add_special_tokens=False).ids)

    def offsets(self, text: str) -> list[tuple[int, int]]:
        return list(self._cutter.encode(text, add_special_tokens=False).offsets)

    def frame(self, ids: Sequence[int], marks: Marks) -> tuple[int, ...]:
        """The plainest of prompts, which `marks.forced` completes. The self-check uses it."""
        return (*self.causal.opening, *marks.before, *ids)

    def _plain(self, ids: list[int]) -> list[int]:
        """A unigram model matches a control token's name like any other piece."""
        if self._controls.isdisjoint(ids):
            return ids
        unknown = self.conventions.source_unknown
        return [unknown if token in self._controls else token for token in ids]
