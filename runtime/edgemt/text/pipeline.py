"""One model's work on segments: out of their tags, into sentences, and back."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from edgemt import languages
from edgemt.engines.base import Search
from edgemt.models import Leg
from edgemt.segments import Segment
from edgemt.text.attempts import Attempts, Draft
from edgemt.text.decoder import Decoder
from edgemt.text.flat import Flat
from edgemt.text.glossary import Glossary
from edgemt.text.memory import Memory
from edgemt.text.outcome import Outcome, joined
from edgemt.text.passages import Passage, passages
from edgemt.text.pieces import Piece, fill_gaps
from edgemt.text.plans import Plan
from edgemt.text.scripts import LETTER
from edgemt.text.sentences import Sentence, split
from edgemt.text.spans import Span, combine, find_spans
from edgemt.text.tags import place_tags

_QUOTED_CHARACTERS = 40


class Pipeline:
    def __init__(self, leg: Leg, glossary: Glossary, memory: Memory, search: Search) -> None:
        self._model = leg.model.load()  # Held, so that it stays loaded while this is in use.
        loaded = self._model.towards(leg.direction)
        self._alphabet, self._direction = loaded.alphabet, leg.direction
        self._glossary, self._memory = glossary, memory
        self._search = leg.search(search)
        self._aligning = replace(self._search, align=True)
        self._attempts = Attempts(Decoder(loaded, leg.direction), leg.direction)

    def translate(self, segments: Sequence[Segment]) -> list[Outcome]:
        flats = [Flat.of(segment) for segment in segments]
        cuts = [list(self._passages(flat)) for flat in flats]
        drafts = self._drafts(
            [(flat, passage) for flat, own in zip(flats, cuts, strict=True) for passage in own]
        )
        return [
            joined(list(self._assemble(flat, ((passage, next(drafts)) for passage in own))))
            for flat, own in zip(flats, cuts, strict=True)
        ]

    def stream(self, segment: Segment) -> Iterator[Outcome]:
        """The same work as `translate`, done one passage at a time."""
        flat = Flat.of(segment)
        drafted = ((part, next(self._drafts([(flat, part)]))) for part in self._passages(flat))
        return self._assemble(flat, drafted)

    def _passages(self, flat: Flat) -> Iterator[Passage]:
        return passages(flat, split(flat.text, self._spans, self._direction.source))

    def _drafts(self, work: Sequence[tuple[Flat, Passage]]) -> Iterator[list[Draft]]:
        """For each passage, its sentences from the memory or the model."""
        sentences = [(flat, sentence) for flat, passage in work for sentence in passage.sentences]
        drafts = iter(self._drafted(sentences))
        return ([next(drafts) for _ in passage.sentences] for _, passage in work)

    def _drafted(self, sentences: Sequence[tuple[Flat, Sentence]]) -> list[Draft]:
        known = [self._recall(sentence) for _, sentence in sentences]
        plans = [self._plan(*own) for own, draft in zip(sentences, known, strict=True) if not draft]
        fresh = iter(self._attempts.translate(plans))
        return [draft or next(fresh) for draft in known]

    def _plan(self, flat: Flat, sentence: Sentence) -> Plan:
        return Plan(sentence=sentence, search=self._aligning if flat.marks else self._search)

    def _recall(self, sentence: Sentence) -> Draft | None:
        if (translation := self._memory.get(sentence.text)) is None:
            return None
        return Draft([Piece(sentence.start, sentence.start + len(sentence.text), translation)])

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
        self, flat: Flat, drafted: Iterable[tuple[Passage, Sequence[Draft]]]
    ) -> Iterator[Outcome]:
        spaced = not languages.is_unspaced(self._direction.target)
        last: list[Piece] = []  # Whether a space goes before a passage depends on the one before.
        for passage, drafts in drafted:
            start = last[0].start if last else 0
            pieces = [*last, *(piece for draft in drafts for piece in draft.pieces)]
            pieces = fill_gaps(flat.text[start : passage.end], pieces, start, spaced)[len(last) :]
            last = pieces[-1:]
            yield Outcome(
                place_tags(flat, passage, pieces),
                list(self._warnings(flat, passage.sentences, drafts)),
                sum(draft.log_prob for draft in drafts),
                sum(draft.tokens for draft in drafts),
            )

    def _warnings(
        self, flat: Flat, sentences: Sequence[Sentence], drafts: Sequence[Draft]
    ) -> Iterator[str]:
        for sentence, draft in zip(sentences, drafts, strict=True):
            doubts = [fault.value for fault in draft.faults]
            if self._is_unreadable(sentence):
                doubts.append("keeps much as it was, since the model lacks those characters")
            if doubts:
                quoted = flat.readable(sentence.text[:_QUOTED_CHARACTERS])
                quoted += "…" * (len(sentence.text) > _QUOTED_CHARACTERS)
                yield f'The translation of "{quoted}" {" and ".join(doubts)}.'

    def _is_unreadable(self, sentence: Sentence) -> bool:
        if not sentence.spans or sentence.text.isascii():
            return False
        words = (span.output for span in self._alphabet.foreign_spans(sentence.text))
        foreign = "".join(word for word in words if not word.isascii())
        return len(LETTER.findall(foreign)) > 0.8 * len(LETTER.findall(sentence.text))
