"""The keys and values of recent prompts, so that a beginning which repeats is read only once."""

import threading
from dataclasses import dataclass

import numpy as np

from edgemt.engines.base import Floats, Ids

# Beyond this only the latest prompt is kept.
_MAX_BYTES = 64 << 20


@dataclass(frozen=True, slots=True, eq=False)
class _Entry:
    adapter: str | None
    ids: Ids
    # [keys and values of each layer, heads, tokens, head width]. Never changed.
    cached: Floats

    def shared(self, adapter: str | None, ids: Ids) -> int:
        """How many tokens it has in common with the start of this prompt."""
        length = min(len(ids), len(self.ids)) if adapter == self.adapter else 0
        return int(np.append(ids[:length] != self.ids[:length], True).argmax())


class Prefixes:
    """Safe to share between threads."""

    def __init__(self, max_bytes: int = _MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._entries: list[_Entry] = []  # The latest first. Replaced, never changed.
        self._lock = threading.Lock()

    def recall(self, adapter: str | None, ids: Ids, cached: Floats) -> int:
        """Fills the start of `cached` as far as it can. Says for how many tokens."""
        best = max(self._entries, key=lambda entry: entry.shared(adapter, ids), default=None)
        if best is None:
            return 0
        length = best.shared(adapter, ids)
        cached[:, :, :length] = best.cached[:, :, :length]
        return length

    def remember(self, adapter: str | None, ids: Ids, cached: Floats) -> None:
        """A prompt takes the place of those that it mostly repeats."""
        kept = [_Entry(adapter, ids, cached[:, :, : len(ids)].copy())]
        room = self._max_bytes - kept[0].cached.nbytes
        with self._lock:
            for entry in self._entries:
                is_distinct = entry.shared(adapter, ids) <= len(entry.ids) // 2
                if is_distinct and entry.cached.nbytes <= room:
                    kept.append(entry)
                    room -= entry.cached.nbytes
            self._entries = kept
