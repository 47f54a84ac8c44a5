"""Ways to choose a sentence's examples. Each gives them in the order of the prompt.

An engine does not read again what the previous prompt began with, so each keeps its front stable.
"""

import heapq
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from edgemt.loading import Model
from edgemt.prompting.document import Document, Example, Languages
from edgemt.prompting.library import Library
from edgemt.prompting.neighbours import embedded


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    text: str
    most: int
    languages: Languages
    library: Library
    document: Document
    model: Model


Selector = Callable[[Query], Sequence[Example]]


def bm25(query: Query) -> list[Example]:
    return _retrieved(query, query.library.words().best(query.text, query.most))


def coverage(query: Query) -> list[Example]:
    return _retrieved(query, query.library.words().covering(query.text, query.most))


def nearest(query: Query) -> list[Example]:
    embed = partial(embedded, query.model.load())
    index = query.library.neighbours(query.model, embed)
    return _retrieved(query, index.nearest(embed([query.text])[0], query.most))


def random(query: Query) -> list[Example]:
    return _retrieved(query, [])


def window(query: Query) -> list[Example]:
    """The latest sentences. It grows until it is full, and then drops its older half at once."""
    earlier = query.document.examples(query.languages)
    hop = (query.most + 1) // 2
    excess = max(len(earlier) - query.most, 0)
    return earlier[-(-excess // hop) * hop :]


def document(query: Query) -> list[Example]:
    """Earlier sentences at random. Each draws its lot once, so the choice changes ever less."""
    earlier = list(dict.fromkeys(query.document.examples(query.languages)))
    drawn = set(heapq.nsmallest(query.most, earlier, key=_lot))
    return [example for example in earlier if example in drawn]


BY_NAME: Mapping[str, Selector] = {
    selector.__name__: selector for selector in (bm25, coverage, nearest, random, window, document)
}


def _retrieved(query: Query, best_first: Sequence[int]) -> list[Example]:
    """Those of the previous prompt go first, and the best of the new ones next to the source.

    Random examples make up the number: they still show the model what its task is.
    """
    rows = list(dict.fromkeys([*best_first, *query.library.drawn]))[: query.most]
    found = [query.library.examples[row] for row in reversed(rows)]
    kept = [example for example in query.document.shown if example in found]
    return list(dict.fromkeys(kept + found))


def _lot(example: Example) -> int:
    return zlib.crc32(example.source.encode(errors="replace"))
