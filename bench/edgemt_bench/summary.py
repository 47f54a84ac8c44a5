"""Every figure that is shown or held against a budget, worked out once from a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from edgemt.errors import InputError
from edgemt_bench.grading import Grade, grade_all
from edgemt_bench.report import Measurement, Report
from edgemt_bench.speed import MEGABYTE, Latency, Speed, latency_of, speed_of
from edgemt_bench.systems import System

S = TypeVar("S", System, Measurement)

_BASELINE_KINDS = ("original", "stock_ct2", "stock_generator", "optimum_onnx", "bundle")


@dataclass(frozen=True, slots=True, kw_only=True)
class Figures:
    name: str
    kind: str
    # Runs count from 1.
    run: int
    # The system of the same run that speeds are compared with.
    against: str | None
    grade: Grade | None
    latency: Latency | None
    single: Speed | None
    batched: Speed | None
    disk_mb: float


@dataclass(frozen=True, slots=True)
class Summary:
    baseline: str
    systems: Sequence[Figures]


def choose_baseline(systems: Sequence[S], name: str | None) -> S:
    """By default the original, or else a peer, or else the first bundle."""
    if name is None:
        return min(systems, key=lambda system: _BASELINE_KINDS.index(system.kind))
    for system in systems:
        if system.name == name:
            return system
    names = ", ".join(system.name for system in systems)
    raise InputError(f"No system is called {name!r}. --baseline takes one of: {names}.")


def summarize(report: Report, baseline_name: str | None = None) -> Summary:
    baseline = choose_baseline(report.systems, baseline_name)
    grades, sentences = grade_all(report, baseline), len(report.data.filled_rows)
    figures = []
    for number, run in enumerate(report.runs, 1):
        # Times from different runs share no rounds, so each run has its own baseline for speed.
        pace = baseline if baseline in run.systems else choose_baseline(run.systems, None)
        for system in run.systems:
            alone, batched = system.single, system.batched
            their_alone, their_batched = ((), ()) if system is pace else (pace.single, pace.batched)
            figures.append(
                Figures(
                    name=system.name,
                    kind=system.kind,
                    run=number,
                    against=None if system is pace else pace.name,
                    grade=grades.get(system.name),
                    latency=latency_of(alone) if alone else None,
                    single=speed_of(alone, len(alone[0].seconds), their_alone) if alone else None,
                    batched=speed_of(batched, sentences, their_batched) if batched else None,
                    disk_mb=system.disk_bytes / MEGABYTE,
                )
            )
    return Summary(baseline.name, figures)
