"""The user's glossary and memory, read once for each pair of languages."""

import os
import threading
from collections.abc import Iterable
from pathlib import Path

from edgemt.errors import InputError
from edgemt.text.glossary import Glossary
from edgemt.text.memory import Memory


class Resources:
    def __init__(
        self, glossary: str | os.PathLike[str] | None, memory: str | os.PathLike[str] | None
    ) -> None:
        self._paths = [Path(path) if path else None for path in (glossary, memory)]
        for path in filter(None, self._paths):
            if not path.is_file():
                raise InputError(f"There is no file {path}.")
        self.has_glossary, self.has_memory = map(bool, self._paths)
        self._read: dict[tuple[str, str], tuple[Glossary, Memory]] = {}
        self._reading = threading.Lock()

    def for_pair(self, source: str, target: str) -> tuple[Glossary, Memory]:
        with self._reading:
            if (source, target) not in self._read:
                terms, pairs = (_pairs(path, source, target) for path in self._paths)
                self._read[source, target] = Glossary(terms), Memory(pairs)
            return self._read[source, target]


def _pairs(path: Path | None, source: str, target: str) -> Iterable[tuple[str, str]]:
    if path is None:
        return ()
    from edgemt.formats.pairs import read_pairs  # Late: it loads the parsers.

    return read_pairs(path, source, target)
