"""Figures of speed and memory, from the passes of a system."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from edgemt_bench.report import Pass

MEGABYTE = 1e6


@dataclass(frozen=True, slots=True)
class Spread:
    """Over the rounds."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Iterable[float]) -> "Spread":
        ordered = sorted(values)
        return cls(median(ordered), ordered[0], ordered[-1])


@dataclass(frozen=True, slots=True, kw_only=True)
class Speed:
    """Of one way to translate: one sentence at a time, or in batches."""

    sentences_per_second: Spread
    tokens_per_second: Spread
    start_ms: Spread
    peak_mb: float
    gpu_peak_mb: float | None
    # How many times as fast as the baseline, and as long to start, round by round.
    speedup: Spread | None
    start_ratio: Spread | None


@dataclass(frozen=True, slots=True)
class Latency:
    p50_ms: Spread
    p95_ms: Spread
    p99_ms: Spread


def speed_of(passes: Sequence[Pass], sentences: int, baseline: Sequence[Pass]) -> Speed:
    """`baseline` holds another system's passes from the same rounds, or none."""
    pairs = list(zip(passes, baseline, strict=False))
    speedups = [sum(theirs.seconds) / sum(ours.seconds) for ours, theirs in pairs]
    starts = [ours.start_seconds / theirs.start_seconds for ours, theirs in pairs]
    return Speed(
        sentences_per_second=Spread.of(sentences / sum(each.seconds) for each in passes),
        tokens_per_second=Spread.of(each.tokens / sum(each.seconds) for each in passes),
        start_ms=Spread.of(1000 * each.start_seconds for each in passes),
        peak_mb=max(each.peak_bytes for each in passes) / MEGABYTE,
        gpu_peak_mb=max(each.gpu_peak_bytes or 0 for each in passes) / MEGABYTE or None,
        speedup=Spread.of(speedups) if pairs else None,
        start_ratio=Spread.of(starts) if pairs else None,
    )


def latency_of(passes: Sequence[Pass]) -> Latency:
    def percentile(rank: int) -> Spread:
        return Spread.of(1000 * float(np.percentile(each.seconds, rank)) for each in passes)

    return Latency(percentile(50), percentile(95), percentile(99))
