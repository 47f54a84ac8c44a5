"""One model's work on segments: out of their tags, into sentences, and back."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

from edgemt import languages
from edgemt.engines.base import Search
from edgemt.models import Leg
from edgemt.segments import Segment
from edgemt.text.attempts import Attempts, Draft
from edgemt.text.decoder import Decoder
from edgemt.text.flat import Flat
from edgemt.text.glossary import Glossary
from edgemt.text.memory import Memory
from edgemt.text.pieces import Piece, fill_gaps
from edgemt.text.plans import Plan
from edgemt.text.scripts import LETTER
from edgemt.text.sentences import Sentence, split
from edgemt.text.spans import Span, combine, find_spans
from edgemt.text.tags import place_tags

_QUOTED_CHARACTERS = 40


@dataclass(frozen=True, slots=True)
class Outcome:
    segment: Segment
    warnings: list[str]
    log_prob: float = 0.0
    tokens: int = 0

    @property
    def confidence(self) -> float:
        return math.exp(self.log_prob / max(self.tokens, 1)) / (2 if self.warnings else 1)


class Pipeline:
    def __init__(self, leg: Leg, glossary: Glossary, memory: Memory, search: Search) -> None:
        loaded = leg.model.load()
        self._alphabet, self._direction = loaded.alphabet, leg.direction
        self._glossary, self._memory, self._search = glossary, memory, leg.search(search)
        self._attempts = Attempts(Decoder(loaded, leg.direction), leg.direction)

    def translate(self, segments: Sequence[Segment]) -> list[Outcome]:
        flats = [Flat.of(segment) for segment in segments]
        sentences = [list(split(flat.text, self._spans, self._direction.source)) for flat in flats]
        remembered = [[self._memory.get(sentence.text) for sentence in own] for own in sentences]
        searches = self._search, replace(self._search, align=True)
        plans = [
            Plan(sentence=sentence, search=searches[bool(flat.marks)])
            for flat, own, known in zip(flats, sentences, remembered, strict=True)
            for sentence, translation in zip(own, known, strict=True)
            if translation is None
        ]
        drafts = iter(self._attempts.translate(plans))

        def draft(sentence: Sentence, translation: str | None) -> Draft:
            if translation is None:
                return next(drafts)
            return Draft([Piece(sentence.start, sentence.start + len(sentence.text), translation)])

        return [
            self._assemble(flat, own, list(map(draft, own, known)))
            for flat, own, known in zip(flats, sentences, remembered, strict=True)
        ]

    def _spans(self, text: str) -> list[Span]:
        self._search.poll()
        spans = list(find_spans(text))
        spans = combine(
            text, [*spans, *self._alphabet.foreign_spans(Sentence(0, text, spans).words)]
        )
        if not self._glossary:
            return spans

        def cuts_a_span(term: Span) -> bool:
            """A term wins over the spans that it holds whole, but a URL wins over its words."""
            for edge in (term.start, term.end):
                index = bisect_right(spans, edge, key=lambda span: span.end)
                if index < len(spans) and spans[index].start < edge:
                    return True
            return False

        terms = [term for term in self._glossary.find(text) if not cuts_a_span(term)]
        return combine(text, terms + spans)

    def _assemble(
        self, flat: Flat, sentences: Sequence[Sentence], drafts: Sequence[Draft]
    ) -> Outcome:
        spaced = not languages.is_unspaced(self._direction.target)
        pieces = fill_gaps(
            flat.text, [piece for draft in drafts for piece in draft.pieces], 0, spaced
        )
        warnings = []
        for sentence, draft in zip(sentences, drafts, strict=True):
            doubts = [fault.value for fault in draft.faults]
            if self._is_unreadable(sentence):
                doubts.append("keeps much as it was, since the model lacks those characters")
            if doubts:
                quoted = flat.readable(sentence.text[:_QUOTED_CHARACTERS])
                quoted += "…" * (len(sentence.text) > _QUOTED_CHARACTERS)
                warnings.append(f'The translation of "{quoted}" {" and ".join(doubts)}.')
        log_prob, tokens = sum(d.log_prob for d in drafts), sum(d.tokens for d in drafts)
        return Outcome(place_tags(flat, pieces), warnings, log_prob, tokens)

    def _is_unreadable(self, sentence: Sentence) -> bool:
        if not sentence.spans or sentence.text.isascii():
            return False
        words = (span.output for span in self._alphabet.foreign_spans(sentence.text))
        foreign = "".join(word for word in words if not word.isascii())
        return len(LETTER.findall(foreign)) > 0.8 * len(LETTER.findall(sentence.text))
