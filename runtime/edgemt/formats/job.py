"""What a format knows of its task: the file's name, the languages, and the translations."""

import re
from pathlib import PurePath

from edgemt.errors import InputError
from edgemt.segments import Segment, Tag, TranslateSegments

MAX_DEPTH = 100

# A segment without the identity of its tags, so that repeated text is translated once.
_Shape = tuple[str | tuple[str], ...]
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
SURROGATE = re.compile("[\ud800-\udfff]")


def malformed(name: object, line: int, problem: str) -> InputError:
    return InputError(f"{name}, line {line}: {problem}")


def too_deep(name: object, line: int, limit: int = MAX_DEPTH) -> InputError:
    return malformed(name, line, f"nested more than {limit} levels deep. Flatten it.")


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only CR and LF end a line."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def newline_of(text: str) -> str:
    found = re.search(r"\r\n?|\n", text)
    return found[0] if found else "\n"


class Job:
    """Lets a format ask for one translation at a time, while the model gets one batch.

    A format rewrites its file twice. The first time, each segment is noted and comes back as
    it is. Then `answer` translates them all, and the second time they come back translated.
    """

    def __init__(self, name: str, source: str | None, target: str) -> None:
        self.name, self.source, self.target = name, source, target
        self.suffix = PurePath(name).suffix.lower()
        self._asked: dict[_Shape, Segment] = {}
        self._answers: dict[
            _Shape, list[str | int]
        ] = {}  # A number is a tag's place in the source.

    def segment(self, segment: Segment) -> Segment:
        """The translation, or the very same object if nothing changes."""
        text = _text_of(segment)
        if not any(map(str.isalpha, text)) or SURROGATE.search(text):
            return segment
        shape = tuple(part if isinstance(part, str) else (part.kind,) for part in segment)
        self._asked.setdefault(shape, segment)
        if shape not in self._answers:
            return segment
        return tuple(
            segment[part] if isinstance(part, int) else part for part in self._answers[shape]
        )

    def text(self, text: str) -> str:
        return _text_of(self.segment((text,)))

    def answer(self, translate: TranslateSegments) -> bool:
        """Translates all that was asked for, and tells whether anything changed."""
        translations = translate(list(self._asked.values())) if self._asked else []
        for (shape, asked), translation in zip(self._asked.items(), translations, strict=True):
            places = {tag: place for place, tag in enumerate(asked) if isinstance(tag, Tag)}
            cleaned = _cleaned(translation, allowed=set(_CONTROL.findall(_text_of(asked))))
            if cleaned != asked and _text_of(cleaned).strip():
                self._answers[shape] = [places[p] if isinstance(p, Tag) else p for p in cleaned]
        return bool(self._answers)


def _text_of(segment: Segment) -> str:
    return "".join(part for part in segment if isinstance(part, str))


def _cleaned(segment: Segment, allowed: set[str]) -> Segment:
    """Joins neighbouring strings, and blanks the line ends and controls that the model made up."""
    parts: list[str | Tag] = []
    for part in segment:
        if isinstance(part, str):
            part = _CONTROL.sub(lambda found: found[0] if found[0] in allowed else " ", part)
            if parts and isinstance(parts[-1], str):
                part = f"{parts.pop()}{part}"
        if part:
            parts.append(part)
    return tuple(parts)
