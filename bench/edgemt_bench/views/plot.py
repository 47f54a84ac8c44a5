"""Quality against latency, as inline SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from edgemt_bench.speed import Spread

_WIDTH, _HEIGHT = 960, 380
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 700, 16, 328
_LEGEND_LINE = 26
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8a6fd1", "#888")


@dataclass(frozen=True, slots=True, kw_only=True)
class Point:
    name: str
    milliseconds: Spread
    score: float
    score_low: float
    score_high: float


def plot(points: Sequence[Point], x_title: str, y_title: str) -> str:
    """Time is on a logarithmic axis. Points carry numbers, since names would collide."""
    fastest = min(point.milliseconds.low for point in points) / 1.6
    slowest = max(point.milliseconds.high for point in points) * 1.6
    lowest = min(point.score_low for point in points)
    highest = max(point.score_high for point in points)
    margin = max(0.5, 0.15 * (highest - lowest))
    lowest, highest = lowest - margin, highest + margin

    def x(milliseconds: float) -> float:
        share = math.log(milliseconds / fastest) / math.log(slowest / fastest)
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)

    def y(score: float) -> float:
        return round(_BOTTOM - (score - lowest) / (highest - lowest) * (_BOTTOM - _TOP), 1)

    parts = []
    for tick in _round_numbers(fastest, slowest):
        parts.append(f'<path class="grid" d="M{x(tick)} {_TOP}V{_BOTTOM}"/>')
        parts.append(_text(x(tick), _BOTTOM + 18, f"{tick:g}", "middle"))
    step = _round_numbers((highest - lowest) / 8, highest - lowest)[0]
    for count in range(math.ceil(max(lowest, 0) / step), int(min(highest, 100) / step) + 1):
        parts.append(f'<path class="grid" d="M{_LEFT} {y(count * step)}H{_RIGHT}"/>')
        parts.append(_text(_LEFT - 8, y(count * step) + 4, f"{count * step:g}", "end"))
    parts.append(f'<path class="axis" d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"/>')
    parts.append(_text((_LEFT + _RIGHT) / 2, _HEIGHT - 10, x_title, "middle"))
    y_label = _text(-(_TOP + _BOTTOM) / 2, 16, y_title, "middle")
    parts.append(f'<g transform="rotate(-90)">{y_label}</g>')

    markers = []
    for index, point in enumerate(points):
        time, colour = point.milliseconds, _COLOURS[index % len(_COLOURS)]
        across = f"M{x(time.low)} {y(point.score)}H{x(time.high)}"
        upright = f"M{x(time.median)} {y(point.score_low)}V{y(point.score_high)}"
        parts.append(f'<path stroke="{colour}" stroke-width="2" d="{across}{upright}"/>')
        line = _TOP + 12 + index * _LEGEND_LINE
        markers.append(_marker(x(time.median), y(point.score), index + 1, colour))
        markers.append(_marker(_RIGHT + 32, line, index + 1, colour))
        markers.append(_text(_RIGHT + 50, line + 4, point.name, "start"))
    height = max(_HEIGHT, 2 * _TOP + len(points) * _LEGEND_LINE)
    label = escape(f"{y_title} against {x_title}")
    body = "".join(parts + markers)
    return f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{label}">{body}</svg>'


def _round_numbers(low: float, high: float) -> list[float]:
    """Those of 1, 2, 5, 10, 20 and so on that lie in the range."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    numbers = (digit * 10.0**power for power in powers for digit in (1, 2, 5))
    return [number for number in numbers if low <= number <= high]


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _marker(x: float, y: float, number: int, colour: str) -> str:
    circle = f'<circle cx="{x}" cy="{y}" r="10" fill="{colour}"/>'
    return f'<g class="marker">{circle}{_text(x, y + 4, str(number), "middle")}</g>'
