"""Takes the tags out of a segment, and remembers where they were."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, count

import regex

from edgemt.segments import Segment, Tag
from edgemt.text.scripts import LETTER

_PRIVATE = regex.compile("([\U000f0000-\U0010fffd])")
_RAISED = regex.compile(r"<su[bp]\b|su(?:b|per)script")
_MAX_INDEX_CHARACTERS = 12
# What an exponent or index belongs to: the 10 of 10³, the H and O of H₂O.
_BASE = regex.compile(r"(?:\d[\d.,]*|(?<!\w)[A-Za-z]{1,2})(?<=\w)\Z", regex.REVERSE)
_TAIL = regex.compile(r"[A-Z]{1,2}\b|\d+")


@dataclass(slots=True)
class Mark:
    """A point, or a pair with what it holds, at its offsets in the text."""

    tag: Tag
    start: int
    end: int
    close: Tag | None = None
    inside: list["Mark"] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Flat:
    """Objects stay in the text, each as a private-use character that no model can read."""

    segment: Segment
    text: str
    marks: Sequence[Mark]
    objects: Mapping[str, Segment]

    @classmethod
    def of(cls, segment: Segment) -> "Flat":
        taken = {
            mark for part in segment if isinstance(part, str) for mark in _PRIVATE.findall(part)
        }
        free = (mark for mark in map(chr, count(0xF0000)) if mark not in taken)
        texts, objects, length = [], {}, 0
        unclosed = [Mark(Tag("open", ""), 0, 0)]
        for part in _fused(segment):
            if isinstance(part, tuple):
                objects[character := next(free)] = part
                part = character
            if isinstance(part, str):
                texts.append(part)
                length += len(part)
            elif part.kind == "close":
                mark = unclosed.pop()
                mark.end, mark.close = length, part
            else:
                unclosed[-1].inside.append(mark := Mark(part, length, length))
                unclosed += [mark] * (part.kind == "open")
        return cls(segment, "".join(texts), unclosed[0].inside, objects)

    def parts(self, text: str) -> Iterator[str | Tag]:
        for part in filter(None, _PRIVATE.split(text)):
            yield from self.objects.get(part, (part,))

    def readable(self, text: str) -> str:
        return _PRIVATE.sub("…", text)


def _fused(segment: Segment) -> Iterator[str | Tag | Segment]:
    """Objects, and pairs such as `<sup>2</sup>` that would fuse with a word, come as tuples."""
    parts = list(segment)
    text = "".join(part for part in parts if isinstance(part, str))
    offsets = [0, *accumulate(len(part) if isinstance(part, str) else 0 for part in parts)]
    unclosed, indices = [], {}
    for index, part in enumerate(parts):
        if isinstance(part, Tag) and part.kind == "open":
            unclosed.append((index, part))
        elif isinstance(part, Tag) and part.kind == "close":
            first, tag = unclosed.pop()
            if _is_index(tag, text, offsets[first], offsets[index]):
                indices[first] = index + 1

    index = 0
    while index < len(parts):
        part, index = parts[index], index + 1
        if isinstance(part, str) and index in indices and (base := _BASE.search(part)):
            yield from (part[: base.start()], (base[0],))
        elif end := indices.get(index - 1):
            yield tuple(parts[index - 1 : end])
            index = end
            rest = parts[end] if end < len(parts) else ""
            if isinstance(rest, str) and (tail := _TAIL.match(rest)):
                parts[end] = rest[tail.end() :]
                yield (tail[0],)
        else:
            yield (part,) if isinstance(part, Tag) and part.kind == "object" else part


def _is_index(tag: Tag, text: str, start: int, end: int) -> bool:
    if not 0 < end - start <= _MAX_INDEX_CHARACTERS or not text[start:end].strip():
        return False
    is_stuck = text[max(start - 1, 0) : start].strip("([\"'“ \n\t") or text[end : end + 1].isalnum()
    return bool(is_stuck and (_RAISED.search(tag.markup) or not LETTER.search(text, start, end)))
