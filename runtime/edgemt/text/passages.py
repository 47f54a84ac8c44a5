"""Cuts a text between its sentences, wherever that parts no pair of tags."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from edgemt.text.flat import Flat, Mark
from edgemt.text.sentences import Sentence


@dataclass(frozen=True, slots=True)
class Passage:
    """A stretch that can be put together without the rest: as a rule, a sentence and its gap."""

    start: int
    end: int
    sentences: Sequence[Sentence]
    marks: Sequence[Mark]


def passages(flat: Flat, sentences: Iterable[Sentence]) -> Iterator[Passage]:
    """At least one. Together they cover the text."""
    later_marks = deque(flat.marks)
    start = 0
    held: list[Sentence] = []
    marks: list[Mark] = []
    for sentence in sentences:
        while later_marks and later_marks[0].start < sentence.start:
            marks.append(later_marks.popleft())
        if held and not (marks and marks[-1].end >= sentence.start):
            yield Passage(start, sentence.start, held, marks)
            start, held, marks = sentence.start, [], []
        held.append(sentence)
    yield Passage(start, len(flat.text), held, [*marks, *later_marks])
