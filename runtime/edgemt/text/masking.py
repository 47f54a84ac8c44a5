"""Swaps spans for stand-ins that a model copies, and swaps them back."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import regex

from edgemt.text.alphabet import Alphabet
from edgemt.text.casing import calm, is_shouted, is_title, keep_capitals
from edgemt.text.scripts import LETTER, SPACED_WORD
from edgemt.text.sentences import Sentence
from edgemt.text.spans import Kind, Span, merge_runs

_TOUCHES = regex.compile(SPACED_WORD)
# T5 would obey these words of its own prompt rather than translate them.
_TASK = regex.compile(r"\b([Tt])ranslate (\p{Lu}\p{Ll}+) to (\p{Lu}\p{Ll}+)")
_STAND_IN = regex.compile(r"(?<![A-Za-z0-9])[A-Za-z]?\d+(?!\d)")


@dataclass(frozen=True, slots=True, kw_only=True)
class Style:
    """How a sentence is shown to the model."""

    # Numbers for stand-ins, in place of a letter and a digit. They suit other models and scripts.
    numeric: bool = False
    # Take capitalized common words for ordinary words, and the text for a sentence.
    plain: bool = False


@dataclass(frozen=True, slots=True)
class Restored:
    text: str
    # Offsets in the model's output, and the offsets in `text` that they became.
    anchors: Sequence[tuple[int, int]]
    # Where each span now starts in `text`.
    placed: Sequence[tuple[int, Span]]
    is_complete: bool


class Masked:
    """A sentence as the model sees it."""

    def __init__(self, sentence: Sentence, alphabet: Alphabet, style: Style, english: bool) -> None:
        source, words = sentence.text, sentence.words
        self.is_shouted = is_shouted(words)
        titled = style.plain or (english and is_title(words))

        def plain(text: str) -> str:
            text = _TASK.sub(
                r"\1ranslate from the \2 language into the \3 language", alphabet.normalize(text)
            )
            if text[1:].islower() and not titled:
                return text
            return calm(text, alphabet.is_common, shouted=self.is_shouted, titled=titled)

        hidden = merge_runs(source, [span for span in sentence.spans if span.kind != Kind.WATCHED])
        self._spans = dict(zip(_names(source, style.numeric), hidden, strict=False))
        # Offsets in the masked text, and the offsets in the sentence that they stand for.
        self.anchors = [(0, 0)]
        text, end = "", 0
        for name, span in self._spans.items():
            text += plain(source[end : span.start])
            text += " " * bool(_TOUCHES.match(text[-1:]))
            self.anchors += [(len(text), span.start), (len(text) + len(name), span.end)]
            text += name + " " * bool(_TOUCHES.match(source, span.end))
            end = span.end
        text += plain(source[end:])
        self.anchors.append((len(text), len(source)))
        if source[0].isupper() and not (style.plain and " " not in text):
            text = text[:1].upper() + text[1:]
        self._adds_stop = style.plain and text[-1:].isalnum()
        self.text = text + "." * self._adds_stop
        self._source = source
        self._is_lowered = titled or any(map(str.isupper, source.split()))

    def hide(self, translation: str) -> str | None:
        """A given translation with the same stand-ins. None unless it has each span just once."""
        names: dict[str, list[str]] = {}
        for name, span in self._spans.items():
            names.setdefault(span.output, []).append(name)
        if not names:
            return translation
        spans = regex.compile(r"\L<outputs>", outputs=list(names))
        if Counter(spans.findall(translation)) != {key: len(own) for key, own in names.items()}:
            return None

        def stand_in(found: regex.Match[str]) -> str:
            before, after = translation[: found.start()][-1:], translation[found.end() :][:1]
            gaps = (" " * bool(_TOUCHES.match(side)) for side in (before, after))
            return names[found[0]].pop(0).join(gaps)

        return spans.sub(stand_in, translation)

    def restore(self, output: str) -> Restored:
        if self._adds_stop:
            output = output.removesuffix(".").removesuffix("。")
            if self._source[0].isupper() and LETTER.match(output):
                output = output[0].upper() + output[1:]
        if self._is_lowered:
            output = keep_capitals(output, self._source)
        recase = str.upper if self.is_shouted else str
        text, end = "", 0
        anchors, placed = [(0, 0)], []
        for found in _STAND_IN.finditer(output):
            if span := self._spans.get(found[0].upper()):
                text += recase(output[end : found.start()])
                # The spaces that were added for the model go again, unless they now part two words.
                follows = output[found.end() : found.end() + 1]
                if (
                    self._touches(span.start - 1)
                    and not _TOUCHES.match(follows)
                    and text[-1:] == " "
                ):
                    text = text[:-1]
                skip = self._touches(span.end) and follows == " " and not _TOUCHES.match(text[-1:])
                anchors += [(found.start(), len(text)), (found.end(), len(text) + len(span.output))]
                placed.append((len(text), span))
                text, end = text + span.output, found.end() + skip
        text += recase(output[end:])
        anchors.append((len(output), len(text)))
        seen = [span for _, span in placed]
        ordered = [span.start for span in seen if span.kind == Kind.ORDERED]
        is_complete = len(seen) == len(set(seen)) == len(self._spans) and ordered == sorted(ordered)
        # An ornament never opens a sentence, so the words before it are gone.
        is_complete &= not any(
            start == 0 and span.kind == Kind.ORNAMENT for start, span in placed if span.start
        )
        return Restored(text, anchors, placed, is_complete)

    def _touches(self, offset: int) -> bool:
        return offset >= 0 and bool(_TOUCHES.match(self._source, offset))


def _names(text: str, numeric: bool) -> Iterator[str]:
    """Stand-ins that the text does not hold already."""
    upper = text.upper()
    names = map(str, count(713, 29)) if numeric else (f"X{number}" for number in count(1))
    return (name for name in names if name not in upper)
