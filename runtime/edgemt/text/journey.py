"""From the source language to the target: through the memory, then one model or two."""

from collections.abc import Sequence

from edgemt.engines.base import Search
from edgemt.models import Leg
from edgemt.segments import Segment
from edgemt.text.icu import branches, with_branches
from edgemt.text.inline import parse_inline, render
from edgemt.text.memory import Memory
from edgemt.text.pipeline import Outcome, Pipeline
from edgemt.text.resources import Resources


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
        outcomes = iter(self._translate_choices(rest))
        return [Outcome(known, []) if known else next(outcomes) for known in remembered]

    def _translate_choices(self, segments: Sequence[Segment]) -> list[Outcome]:
        """The branches of ICU plurals and selects go first. Their blocks are then spans."""
        found = [branches(segment) for segment in segments]
        texts = list(dict.fromkeys(text for own in found for text in own))
        if not texts:
            return self._through_legs(segments)
        inner = dict(
            zip(texts, self.translate([parse_inline(text) for text in texts]), strict=True)
        )
        spelt = {text: render(outcome.segment) for text, outcome in inner.items()}
        outer = self._through_legs([with_branches(segment, spelt) for segment in segments])
        return [
            _joined(outcome.segment, [outcome, *(inner[text] for text in own)])
            for outcome, own in zip(outer, found, strict=True)
        ]

    def _through_legs(self, segments: Sequence[Segment]) -> list[Outcome]:
        first, *further = self.legs
        memory = Memory() if further else self._memory
        outcomes = Pipeline(first, self._glossary, memory, self.search).translate(segments)
        for leg in further:  # The terms are in the target language already, and must stay.
            pipeline = Pipeline(leg, self._glossary.targets_kept, memory, self.search)
            later = pipeline.translate([outcome.segment for outcome in outcomes])
            outcomes = [
                _joined(pair[1].segment, pair) for pair in zip(outcomes, later, strict=True)
            ]
        return outcomes


def _joined(segment: Segment, outcomes: Sequence[Outcome]) -> Outcome:
    return Outcome(
        segment,
        [warning for outcome in outcomes for warning in outcome.warnings],
        sum(outcome.log_prob for outcome in outcomes),
        sum(outcome.tokens for outcome in outcomes),
    )
