"""A memory's pairs as examples. Each index is built when it is first needed."""

import random
import threading
from collections.abc import Hashable, Iterable
from itertools import starmap

from edgemt.prompting.document import Example
from edgemt.prompting.neighbours import Embed, Neighbours
from edgemt.prompting.options import MAX_EXAMPLES
from edgemt.prompting.words import WordIndex


class Library:
    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self.examples = [example for example in starmap(Example, pairs) if example.is_useful]
        rows = range(len(self.examples))
        # Drawn once, so that every prompt starts alike and every run gives the same.
        self.drawn = random.Random(0).sample(rows, min(len(rows), MAX_EXAMPLES))
        self._words: WordIndex | None = None
        self._neighbours: dict[Hashable, Neighbours] = {}
        self._building = threading.Lock()

    def words(self) -> WordIndex:
        with self._building:
            self._words = self._words or WordIndex(self._sources())
            return self._words

    def neighbours(self, model: Hashable, embed: Embed) -> Neighbours:
        with self._building:
            if model not in self._neighbours:
                self._neighbours[model] = Neighbours(self._sources(), embed)
            return self._neighbours[model]

    def _sources(self) -> list[str]:
        return [example.source for example in self.examples]
