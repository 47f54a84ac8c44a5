"""What has been translated so far of one document."""

from dataclasses import dataclass, replace
from typing import NamedTuple

Languages = tuple[str, str]

# A stream may have no end, so a document forgets. It does so rarely, as that moves the window.
_KEPT_SENTENCES = 1000
_MAX_EXAMPLE_CHARACTERS = 1000


class Example(NamedTuple):
    source: str
    target: str

    @property
    def is_useful(self) -> bool:
        """A long one takes long to read, and an untranslated one teaches the model to copy."""
        shorter, longer = sorted(map(len, self))
        return shorter > 0 and longer <= _MAX_EXAMPLE_CHARACTERS and self.source != self.target


@dataclass(frozen=True, slots=True)
class _Entry:
    source: str
    # None where the review doubted it: shown to the model, a fault would breed more.
    example: Example | None
    # The text that the sentence is part of, and its place among that text's sentences.
    text: str = ""
    place: int = 0
    # None for a pair that the user added, which suits whatever is translated next.
    languages: Languages | None = None


class Document:
    """Pass one to several calls, and a language model sees their texts as one document.

    It serves one thread at a time.
    """

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        # The examples of the latest prompt.
        self.shown: tuple[Example, ...] = ()

    def correct(self, source: str, translation: str) -> None:
        """Replaces the latest translation of `source`, which is a whole text or one sentence.

        A source that the document does not hold is added at its end.
        """
        source, entries = source.strip(), self._entries
        example = _example(source, translation)
        for last in reversed(range(len(entries))):
            entry = entries[last]
            if source == entry.source:
                entries[last] = replace(entry, example=example)
                return
            if source == entry.text:
                whole = _Entry(source, example, languages=entry.languages)
                entries[max(last - entry.place, 0) : last + 1] = [whole]
                return
        self._add(_Entry(source, example))

    def note(self, languages: Languages, source: str, target: str, text: str, place: int) -> None:
        """The Translator calls this with each sentence. A doubtful one has an empty `target`."""
        self._add(_Entry(source, _example(source, target), text, place, languages))

    def examples(self, languages: Languages) -> list[Example]:
        """The sentences that can serve as examples, the oldest first."""
        suited = (entry for entry in self._entries if entry.languages in (None, languages))
        return [entry.example for entry in suited if entry.example]

    def _add(self, entry: _Entry) -> None:
        self._entries.append(entry)
        if len(self._entries) > 2 * _KEPT_SENTENCES:
            del self._entries[:-_KEPT_SENTENCES]


def _example(source: str, target: str) -> Example | None:
    example = Example(source, target.strip())
    return example if example.is_useful else None
