"""The filters that compare a pair's lengths with what is usual in its corpus."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

import regex

from edgemt.formats.pairs import Pair

# A Han or Hangul character says about as much as three letters.
_DENSE = regex.compile(r"[\u3400-\u9fff\uac00-\ud7a3]+")
# Added to both lengths, since the ratio of two short texts says little.
_SLACK = 10
# A sample starts with this many pairs of equal length, so that a few bad ones do not set the norm.
_EVEN_PAIRS = 10
_FINISHED = regex.compile(r"(?r)[\p{Sentence_Terminal}…][\p{Pe}\p{Quotation_Mark}\s]*$")
_BROKEN_OFF = regex.compile(r"(?r)[\w,，、]$")
# A side that breaks off is cut short if the other is this many times as long as it should be.
_CUT_RATIO = 1.15


@dataclass(frozen=True, slots=True)
class Lengths:
    # The target's length over the source's, in a typical pair.
    usual_ratio: float

    @classmethod
    def of(cls, sample: Iterable[Pair]) -> "Lengths":
        whole = (pair for pair in sample if _is_finished(pair[0]) == _is_finished(pair[1]))
        ratios = [_length(target) / _length(source) for source, target in whole]
        return cls(statistics.median(ratios + [1.0] * _EVEN_PAIRS))

    def ratio(self, pair: Pair) -> float:
        """Above 1 where the target is longer than usual."""
        scale = math.sqrt(self.usual_ratio)
        return (_length(pair[1]) / scale + _SLACK) / (_length(pair[0]) * scale + _SLACK)


@dataclass(frozen=True, slots=True)
class LengthRatio:
    lengths: Lengths
    max_ratio: float

    def __call__(self, pair: Pair) -> str | None:
        is_even = 1 / self.max_ratio <= self.lengths.ratio(pair) <= self.max_ratio
        return None if is_even else "length_ratio"


@dataclass(frozen=True, slots=True)
class CutShort:
    """One side ends its sentence. The other stops in the middle of one, and is the shorter."""

    lengths: Lengths

    def __call__(self, pair: Pair) -> str | None:
        for side, power in ((0, 1), (1, -1)):
            breaks_off = _BROKEN_OFF.match(pair[side]) and _is_finished(pair[1 - side])
            if breaks_off and self.lengths.ratio(pair) ** power > _CUT_RATIO:
                return "cut_short"
        return None


def _length(text: str) -> int:
    return len(text) if text.isascii() else len(text) + 2 * sum(map(len, _DENSE.findall(text)))


def _is_finished(text: str) -> bool:
    return bool(_FINISHED.match(text))
