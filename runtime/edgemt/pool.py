"""Keeps the models that were used last, within a memory budget."""

import math
import threading
from collections.abc import Hashable

from edgemt.errors import InputError


class Pool:
    """Only holds references. What it drops is freed once no call is using it."""

    def __init__(self, budget_mb: float | None = None) -> None:
        if budget_mb is not None and not budget_mb > 0:
            raise InputError(f"The memory budget must be above 0 MB, not {budget_mb}.")
        self._budget_mb = budget_mb or math.inf
        # The least recently used comes first.
        self._held: dict[Hashable, tuple[object, float]] = {}
        self._lock = threading.Lock()

    def hold(self, key: Hashable, model: object, size_mb: float) -> None:
        """Drops others until it fits. Hold None first, to make room before loading."""
        if size_mb > self._budget_mb:
            raise InputError(
                f"A bundle needs {math.ceil(size_mb)} MB, past the budget of {self._budget_mb:g} "
                f"MB. Raise it (--max-loaded-mb), or export a smaller bundle."
            )
        with self._lock:
            self._held.pop(key, None)
            self._held[key] = model, size_mb
            while sum(size for _, size in self._held.values()) > self._budget_mb:
                del self._held[next(iter(self._held))]
