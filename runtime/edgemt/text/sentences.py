"""Cuts text into sentences, and long sentences into clauses. What lies between them is kept."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import regex
import sentencex

from edgemt import languages
from edgemt.text.scripts import LETTER
from edgemt.text.spans import Kind, Span

# Line ends, tabs and the gaps between columns are never crossed.
_CELL_BREAK = regex.compile(r"[\n\r\t\v\f\x1c-\x1e\x85\u2028\u2029]+| {3,}| \| |<br\s?/?>")
_LIST_MARKS = regex.compile(
    r"[\s\ufeff]*(?:(?:#{1,6}|>+|[-*+•–—]|\(?\d{1,3}\)|\[[ xX]\])\s+|[\d.()]{1,12}(?=\ufffc)){0,8}"
)
_ORNAMENT, _HIDDEN = "\ufffc", "\ufffd"
_BODY = regex.compile(r"[^\s\ufeff\ufffc].*(?<![\s\ufffc]|[!?！？]{2})", regex.DOTALL)
# The splitter keeps a quotation whole, and models then tend to drop all but its first sentence.
_QUOTED = regex.compile(r"(?<![A-Za-z0-9.,!?])[\"“„«「]([^\"“”„«»「」]{10,5000})[\"“”»」]")
# In chat, an emoji often stands for the full stop.
_ORNAMENTAL_STOP = regex.compile(r"(?<=\w \w+ \w+ ?)\ufffc++ (?=\p{Lu}\p{Ll})")
_STUCK_BEFORE = regex.compile(r"\p{Lu}")
_STUCK_AFTER = regex.compile(r"(?<=[\p{Ll}.!?])")
_WINDOW = 20_000

# Places to cut a sentence, the best first, each with how far from the ideal place it may lie, in
# lengths of a part. A match ends where the next clause starts.
_JOINTS = [
    (reach, regex.compile(pattern))
    for reach, pattern in (
        (0.8, r"[.!?;:][\"”’)]?\s+|[。！？；：]|\s[-–—]+\s+"),
        (0.7, r",[\"”’]?\s+|[，、،]\s*"),
        (0.5, r"\s+(?=(?:and|but|because|which|while|when|so|und|aber|et|mais|y|pero)\s)"),
        (0.5, r"\s+"),
        (1.0, rf"[^{_HIDDEN}]"),
    )
]


class Cut(IntEnum):
    """How many kinds of joint may be used."""

    PUNCTUATION = 2
    WORDS = 4
    ANYWHERE = 5


@dataclass(frozen=True, slots=True)
class Sentence:
    """A stretch of a longer text, from `start` on. Its spans count from its own beginning."""

    start: int
    text: str
    spans: Sequence[Span]

    def part(self, start: int, end: int) -> "Sentence":
        first = bisect_left(self.spans, start, key=lambda span: span.start)
        last = bisect_left(self.spans, end, key=lambda span: span.start)
        spans = [
            replace(span, start=span.start - start, end=span.end - start)
            for span in self.spans[first:last]
        ]
        return Sentence(self.start + start, self.text[start:end], spans)

    def blanked(self, filler: Callable[[Span], str]) -> str:
        """The text with spans overwritten by a character, so that offsets still hold."""
        return self._rewritten(lambda span: filler(span) * (span.end - span.start))

    @property
    def words(self) -> str:
        """The text that is there to be translated, with blanks for the rest."""
        return self.blanked(lambda span: " ")

    @property
    def untranslated(self) -> str:
        """The text with only its spans replaced."""
        return self._rewritten(lambda span: span.output)

    def _rewritten(self, rewrite: Callable[[Span], str]) -> str:
        parts, end = [], 0
        for span in self.spans:
            parts += [self.text[end : span.start], rewrite(span)]
            end = span.end
        return "".join([*parts, self.text[end:]])


def split(text: str, find: Callable[[str], Sequence[Span]], language: str) -> Iterator[Sentence]:
    """The sentences of `text` that hold any letter, without the marks around them."""
    start = 0
    for gap in (*_CELL_BREAK.finditer(text), None):
        cell = text[start : gap.start() if gap else None]
        if LETTER.search(cell):
            yield from _split_cell(Sentence(start, cell, find(cell)), languages.primary(language))
        start = gap.end() if gap else start


def _split_cell(cell: Sentence, language: str) -> Iterator[Sentence]:
    plain = cell.blanked(lambda span: "X")
    bare = cell.blanked(lambda span: _ORNAMENT if _is_ornament(cell.text, span) else _HIDDEN)
    marks = _LIST_MARKS.match(bare)
    start = marks.end() if marks else 0
    ends = set(_sentence_ends(plain, start, len(plain), language))
    for quoted in _QUOTED.finditer(plain, start):
        ends |= set(_sentence_ends(plain, *quoted.span(1), language)) - {quoted.end(1)}
    if _ORNAMENT in bare:
        ends |= {found.end() for found in _ORNAMENTAL_STOP.finditer(bare, start)}
        escapes = (span for span in cell.spans if span.output.endswith(("\\n", "\\t")))
        ends |= {span.end for span in escapes if span.kind == Kind.ORNAMENT and span.end > start}
    for end in sorted(ends):
        if (body := _BODY.search(bare, start, end)) and LETTER.search(cell.text, *body.span()):
            yield cell.part(*body.span())
        start = end


def _is_ornament(text: str, span: Span) -> bool:
    """A span that is stuck to a word, as in `<x/>Hello` or `done.%s`, is no word of its own."""
    is_stuck = _STUCK_BEFORE.match(text, span.end) or _STUCK_AFTER.match(text, span.start)
    return span.kind == Kind.ORNAMENT or (span.kind != Kind.WATCHED and bool(is_stuck))


def _sentence_ends(text: str, start: int, stop: int, language: str) -> Iterator[int]:
    """Works through windows, so that time is linear whatever the library does."""
    while start < stop:
        window = text[start : min(start + _WINDOW, stop)]
        found = sentencex.get_sentence_boundaries(language, window)
        ends = [start + sentence["end_index"] for sentence in found[:-1]]
        if start + _WINDOW >= stop:
            ends.append(stop)
        # A boundary inside a span would cut it in two.
        yield from (end for end in ends if text[end - 1 : end + 1] != "XX")
        start = ends[-1] if ends else start + _WINDOW


def clauses(sentence: Sentence, parts: int, cut: Cut) -> list[Sentence]:
    """About `parts` stretches of similar length, cut at the best joints and never in a span."""
    text = sentence.blanked(lambda span: _HIDDEN)
    step = len(text) / parts
    cuts = [0]
    for index in range(1, parts):
        ideal = round(index * step)
        for reach, joint in _JOINTS[:cut]:
            low, high = round(ideal - reach * step), round(ideal + reach * step)
            ends = [found.end() for found in joint.finditer(text, max(low, cuts[-1]), high + 1)]
            if ends := [end for end in ends if cuts[-1] < end < len(text)]:
                cuts.append(min(ends, key=lambda end: abs(end - ideal)))
                break
    bounds = zip(cuts, [*cuts[1:], len(text)], strict=True)
    return [part for start, end in bounds if (part := trimmed(sentence, start, end)).text]


def trimmed(sentence: Sentence, start: int, end: int) -> Sentence:
    """A part without the whitespace at its ends."""
    text = sentence.text[start:end]
    start += len(text) - len(text.lstrip())
    return sentence.part(start, start + len(text.strip()))
