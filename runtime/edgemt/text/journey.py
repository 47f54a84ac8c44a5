"""From the source language to the target: through the memory, then one model or two."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from edgemt.engines.base import Search
from edgemt.models import Leg
from edgemt.prompting.document import Document
from edgemt.prompting.options import UNSET, Prompting
from edgemt.segments import Segment
from edgemt.text.icu import Choices, unsealed
from edgemt.text.inline import parse_inline, render
from edgemt.text.memory import Memory
from edgemt.text.outcome import Outcome, summed
from edgemt.text.pipeline import Pipeline
from edgemt.text.resources import Resources
from edgemt.translation import Translation

if TYPE_CHECKING:
    from edgemt.prompting.guide import Guide

# Segments on their way, and for each the outcomes that have gone into it.
_Stage = tuple[Sequence[Segment], Sequence[Sequence[Outcome]]]


class Journey:
    def __init__(
        self,
        legs: Sequence[Leg],
        resources: Resources,
        search: Search,
        prompting: Prompting = UNSET,
        document: Document | None = None,
    ) -> None:
        self.legs, self.search = legs, search
        self.source, self.target = legs[0].direction.source, legs[-1].direction.target
        self.notes = [
            f"No bundle translates {self.source} to {self.target} directly, so the text goes "
            f"through {leg.direction.source}."
            for leg in legs[1:]
        ]
        self._glossary, self._memory = resources.for_pair(self.source, self.target)
        self._leg_memory = self._memory if len(legs) == 1 else Memory()
        # One for each leg that is a language model.
        self.guides = [_guide(leg, prompting, self._leg_memory, document) for leg in legs]
        self._reader = self.guides[0] if document and len(legs) == 1 else None

    def translate(self, segments: Sequence[Segment]) -> list[Outcome]:
        recalled = [(segment, self._memory.segment(segment)) for segment in segments]
        if not (self._reader and self._reader.reads_back):
            fresh = iter(self._by_models([segment for segment, known in recalled if not known]))
            return [Outcome(known, []) if known else next(fresh) for _, known in recalled]
        # The memory's matches are part of the document, each in its place.
        outcomes: list[Outcome] = []
        for is_known, run in groupby(recalled, key=lambda pair: bool(pair[1])):
            if is_known:
                outcomes += [self._reused(segment, known) for segment, known in run if known]
            else:
                outcomes += self._by_models([segment for segment, _ in run])
        return outcomes

    def stream(self, segment: Segment) -> Iterator[Translation]:
        """Only the last leg streams. The first piece carries the warnings of all before it."""
        if known := self._memory.segment(segment):
            yield self.result(self._reused(segment, known))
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

    def _reused(self, segment: Segment, known: Segment) -> Outcome:
        if self._reader:
            self._reader.note(self._reader.whole(render(segment)), render(known))
        return Outcome(known, [])

    def _by_models(self, segments: Sequence[Segment]) -> list[Outcome]:
        ready, earlier = self._before_last_leg(segments)
        later = self._pipeline(len(self.legs) - 1).translate(ready)
        return [
            summed(unsealed(outcome.segment), [*before, outcome]) if before else outcome
            for before, outcome in zip(earlier, later, strict=True)
        ]

    def _before_last_leg(self, segments: Sequence[Segment]) -> _Stage:
        ready, earlier = self._with_choices(segments)
        for index in range(len(self.legs) - 1):
            outcomes = self._pipeline(index).translate(ready)
            ready = [outcome.segment for outcome in outcomes]
            earlier = [[*before, now] for before, now in zip(earlier, outcomes, strict=True)]
        return ready, earlier

    def _with_choices(self, segments: Sequence[Segment]) -> _Stage:
        """The branches of ICU plurals and selects go first. Their blocks are then spans."""
        found = [Choices.of(segment) for segment in segments]
        texts = list(dict.fromkeys(text for own in found if own for text in own.branches))
        if not texts:
            return segments, [()] * len(segments)
        inner = dict(
            zip(texts, self.translate([parse_inline(text) for text in texts]), strict=True)
        )
        spelt = {text: render(outcome.segment) for text, outcome in inner.items()}
        ready = [
            own.filled(spelt) if own else segment
            for own, segment in zip(found, segments, strict=True)
        ]
        return ready, [[inner[text] for text in own.branches] if own else [] for own in found]

    def _pipeline(self, leg: int) -> Pipeline:
        # After a pivot, the terms are in the target language already, and must stay.
        glossary = self._glossary.targets_kept if leg else self._glossary
        if guide := self.guides[leg]:
            from edgemt.prompting.pipeline import PromptedPipeline

            return PromptedPipeline(self.legs[leg], glossary, self._leg_memory, self.search, guide)
        return Pipeline(self.legs[leg], glossary, self._leg_memory, self.search)


def _guide(
    leg: Leg, prompting: Prompting, memory: Memory, document: Document | None
) -> "Guide | None":
    if not leg.model.is_causal:
        return None
    from edgemt.prompting.guide import Guide  # Late: dedicated models need none of it.

    return Guide(leg, prompting, memory.library, document)
