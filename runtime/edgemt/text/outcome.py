"""A translated segment, or a part of one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from edgemt.segments import Segment, Tag


@dataclass(frozen=True, slots=True)
class Outcome:
    segment: Segment
    warnings: list[str]
    log_prob: float = 0.0
    tokens: int = 0

    @property
    def confidence(self) -> float:
        return math.exp(self.log_prob / max(self.tokens, 1)) / (2 if self.warnings else 1)


def summed(segment: Segment, outcomes: Sequence[Outcome]) -> Outcome:
    """`segment`, with the warnings and the work of all that went into it."""
    return Outcome(
        segment,
        [warning for outcome in outcomes for warning in outcome.warnings],
        sum(outcome.log_prob for outcome in outcomes),
        sum(outcome.tokens for outcome in outcomes),
    )


def joined(outcomes: Sequence[Outcome]) -> Outcome:
    """One after the other, with no seams in the text."""
    if len(outcomes) == 1:
        return outcomes[0]
    parts: list[str | Tag] = []
    for kind, run in groupby((part for each in outcomes for part in each.segment), key=type):
        alike = list(run)
        parts += ["".join(map(str, alike))] if kind is str else alike
    return summed(tuple(parts), outcomes)
