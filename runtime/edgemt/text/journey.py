"""From the source language to the target: through the memory, then one model or two."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from edgemt.engines.base import Search
from edgemt.models import Leg
from edgemt.segments import Segment
from edgemt.text.icu import branches, with_branches
from edgemt.text.inline import parse_inline, render
from edgemt.text.memory import Memory
from edgemt.text.outcome import Outcome, summed
from edgemt.text.pipeline import Pipeline
from edgemt.text.resources import Resources
from edgemt.translation import Translation

# Segments on their way, and for each the outcomes that have gone into it.
_Stage = tuple[Sequence[Segment], Sequence[Sequence[Outcome]]]


class Journey:
    def __init__(self, legs: Sequence[Leg], resources: Resources, search: Search) -> None:
        self.legs, self.search = legs, search
        self.source, self.target = legs[0].direction.source, legs[-1].direction.target
        self.notes = [
            f"No bundle translates {self.source} to {self.target} directly, so the text goes "
            f"through {leg.direction.source}."
            for leg in legs[1:]
        ]
        self._glossary, self._memory = resources.for_pair(self.source, self.target)

    def translate(self, segments: Sequence[Segment]) -> list[Outcome]:
        remembered = [self._memory.segment(segment) for segment in segments]
        rest = [segment for segment, known in zip(segments, remembered, strict=True) if not known]
        ready, earlier = self._before_last_leg(rest)
        later = self._pipeline(len(self.legs) - 1).translate(ready)
        outcomes = (
            summed(outcome.segment, [*before, outcome]) if before else outcome
            for before, outcome in zip(earlier, later, strict=True)
        )
        return [Outcome(known, []) if known else next(outcomes) for known in remembered]

    def stream(self, segment: Segment) -> Iterator[Translation]:
        """Only the last leg streams. The first piece carries the warnings of all before it."""
        if known := self._memory.segment(segment):
            yield self.result(Outcome(known, []))
            return
        (ready,), (before,) = self._before_last_leg([segment])
        outcomes = self._pipeline(len(self.legs) - 1).stream(ready)
        first = next(outcomes)
        yield self.result(summed(first.segment, [*before, first]))
        for outcome in outcomes:
            yield replace(self.result(outcome), warnings=outcome.warnings)

    def result(self, outcome: Outcome) -> Translation:
        return Translation(
            text=render(outcome.segment),
            warnings=self.notes + outcome.warnings,
            confidence=outcome.confidence,
            source=self.source,
            target=self.target,
            output_tokens=outcome.tokens,
        )

    def _before_last_leg(self, segments: Sequence[Segment]) -> _Stage:
        ready, earlier = self._with_choices(segments)
        for index in range(len(self.legs) - 1):
            outcomes = self._pipeline(index).translate(ready)
            ready = [outcome.segment for outcome in outcomes]
            earlier = [[*before, now] for before, now in zip(earlier, outcomes, strict=True)]
        return ready, earlier

    def _with_choices(self, segments: Sequence[Segment]) -> _Stage:
        """The branches of ICU plurals and selects go first. Their blocks are then spans."""
        found = [branches(segment) for segment in segments]
        texts = list(dict.fromkeys(text for own in found for text in own))
        if not texts:
            return segments, [()] * len(segments)
        inner = dict(
            zip(texts, self.translate([parse_inline(text) for text in texts]), strict=True)
        )
        spelt = {text: render(outcome.segment) for text, outcome in inner.items()}
        ready = [with_branches(segment, spelt) for segment in segments]
        return ready, [[inner[text] for text in own] for own in found]

    def _pipeline(self, leg: int) -> Pipeline:
        # After a pivot, the terms are in the target language already, and must stay.
        glossary = self._glossary.targets_kept if leg else self._glossary
        memory = self._memory if len(self.legs) == 1 else Memory()
        return Pipeline(self.legs[leg], glossary, memory, self.search)
