"""Puts tags back, around the words that they belong to."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, takewhile

import numpy as np
import regex
from numpy.typing import NDArray

from edgemt.segments import Segment, Tag
from edgemt.text.flat import Flat, Mark
from edgemt.text.passages import Passage
from edgemt.text.pieces import Piece, even_links
from edgemt.text.scripts import TOKEN

_PARTICLE = regex.compile(r"\p{Ll}{1,3}|Sie")
# Tipping the scale a little outward keeps a doubtful neighbour out of a tag.
_BIAS = 0.02


def place_tags(flat: Flat, passage: Passage, pieces: Sequence[Piece]) -> Segment:
    text = "".join(piece.text for piece in pieces)
    if not passage.marks or text == flat.text[passage.start : passage.end]:
        events = list(_unmoved(passage.marks, passage.start))
    else:
        events = _Words(flat.text, text, pieces).lay(passage.marks)
    parts: list[str | Tag] = []
    done = 0
    for offset, tag in events:
        parts += [*flat.parts(text[done:offset]), tag]
        done = max(done, offset)
    return (*parts, *flat.parts(text[done:]))


def _unmoved(marks: Sequence[Mark], origin: int) -> Iterator[tuple[int, Tag]]:
    for mark in marks:
        yield mark.start - origin, mark.tag
        if mark.close:
            yield from _unmoved(mark.inside, origin)
            yield mark.end - origin, mark.close


class _Words:
    """The words of a whole output, numbered through its pieces."""

    def __init__(self, source: str, text: str, pieces: Sequence[Piece]) -> None:
        self._source, self._text, self._pieces = source, text, pieces
        self._links = [piece.links or even_links(piece) for piece in pieces]
        self._offsets = [0, *accumulate(len(piece.text) for piece in pieces)]
        self._firsts = [0, *accumulate(len(links.words) for links in self._links)]
        moved = zip(self._links, self._offsets, strict=False)
        self._bounds = np.concatenate([links.words + offset for links, offset in moved]).tolist()

    def lay(self, marks: Sequence[Mark]) -> list[tuple[int, Tag]]:
        return self._lay(marks, (0, len(self._bounds)), (0, self._offsets[-1]))

    def _lay(
        self, marks: Sequence[Mark], words: tuple[int, int], room: tuple[int, int]
    ) -> list[tuple[int, Tag]]:
        """Offsets for sibling marks, among the `words` and within the `room` of their parent."""
        owner = np.full(words[1] - words[0], -1)
        gains = {
            index: self._gains(mark.start, mark.end, words)
            for index, mark in enumerate(marks)
            if self._source[mark.start : mark.end].strip()
        }
        spans: dict[int, tuple[int, int]] = {}
        for index in sorted(gains, key=lambda index: -gains[index][1].max(initial=-1)):
            first, gain = gains[index]
            owners = owner[first - words[0] :][: len(gain)]
            start, end = _best_run(np.where(owners < 0, gain, -np.inf))
            start += self._stray_particles(marks[index], first + start, first + end)
            if start < end:
                owners[start:end] = index
                spans[index] = first + start, first + end

        places = {}
        for index, mark in enumerate(marks):
            if index in spans:
                start, end = self._bounds[spans[index][0]][0], self._bounds[spans[index][1] - 1][1]
                start, end = self._exact(mark.start, start, -1), self._exact(mark.end, end, 1)
            else:
                start = end = self._point(mark.start, words, owner, spans)
            places[index] = min(max(start, room[0]), room[1]), min(max(end, room[0]), room[1])
        events = []
        for index in sorted(places, key=places.__getitem__):
            mark, (start, end) = marks[index], places[index]
            events.append((start, mark.tag))
            if mark.close:
                held = spans.get(index, (words[0], words[0]))
                events += [*self._lay(mark.inside, held, (start, end)), (end, mark.close)]
        return events

    def _stray_particles(self, mark: Mark, start: int, end: int) -> int:
        """Articles and prepositions attend to the noun after them, and so slip into its tag."""
        source = TOKEN.findall(self._source, mark.start, mark.end)
        if _PARTICLE.fullmatch(source[0]):
            return 0
        words = (self._text[slice(*bounds)] for bounds in self._bounds[start : end - 1])
        return len(list(takewhile(_PARTICLE.fullmatch, words)))

    def _gains(
        self, start: int, end: int, words: tuple[int, int]
    ) -> tuple[int, NDArray[np.float64]]:
        """From some first word on: how much more each looks inside the range than outside it."""
        low = bisect_right(self._pieces, start, key=lambda piece: piece.end)
        high = bisect_left(self._pieces, end, key=lambda piece: piece.start)
        gains = [np.zeros(0)]
        for piece, links in zip(self._pieces[low:high], self._links[low:high], strict=True):
            inside = (links.offsets > start) & (links.offsets < end)
            gain = (links.weights * np.where(inside, 1, -1)).sum(axis=1) - _BIAS
            gains.append(np.ones(len(gain)) if start <= piece.start and piece.end <= end else gain)
        first = max(self._firsts[low], words[0])
        skipped = first - self._firsts[low]
        return first, np.concatenate(gains)[skipped : skipped + max(0, words[1] - first)]

    def _point(
        self,
        offset: int,
        words: tuple[int, int],
        owner: NDArray[np.int64],
        spans: Mapping[int, tuple[int, int]],
    ) -> int:
        """A point goes before the word that best parts what came before it from what follows."""
        index = min(
            bisect_right(self._pieces, offset, key=lambda piece: piece.end), len(self._pieces) - 1
        )
        piece = self._pieces[index]
        first, gain = self._gains(piece.start, offset, words)
        word = first + int(np.concatenate([[0], gain.cumsum()]).argmax())
        word = min(max(word, words[0]), words[1])
        if word < words[1] and (sibling := int(owner[word - words[0]])) >= 0:
            word = spans[sibling][0]
        elif (exact := self._through_edges(offset)) is not None:
            return exact
        follows_word = self._source[offset : offset + 1].isspace() or word == len(self._bounds)
        if word and follows_word:
            return int(self._bounds[word - 1][1])
        return int(self._bounds[word][0]) if self._bounds else 0

    def _exact(self, offset: int, found: int, outward: int) -> int:
        """Lets a pair's edge keep the whitespace that it held at the edge of a sentence."""
        exact = self._through_edges(offset)
        if exact is None or (exact - found) * outward <= 0:
            return found
        low, high = sorted((exact, found))
        between = bisect_left(self._bounds, low, key=lambda word: word[0])
        return exact if between == len(self._bounds) or self._bounds[between][0] >= high else found

    def _through_edges(self, offset: int) -> int | None:
        """The offset in the output, where it is certain: between pieces, or in a copied one."""
        index = bisect_right(self._pieces, offset, key=lambda piece: piece.end)
        if index == len(self._pieces):
            return self._offsets[-1]
        piece = self._pieces[index]
        if offset == piece.start or piece.text == self._source[piece.start : piece.end]:
            return self._offsets[index] + offset - piece.start
        return None


def _best_run(gains: NDArray[np.float64]) -> tuple[int, int]:
    """The run of words with the greatest sum: at least one word, if any is free."""
    best, best_sum = (0, 0), -np.inf
    start, total = 0, 0.0
    for index, gain in enumerate(gains.tolist()):
        if total <= 0:
            start, total = index, 0.0
        total += gain
        if total > best_sum:
            best, best_sum = (start, index + 1), total
    return best
