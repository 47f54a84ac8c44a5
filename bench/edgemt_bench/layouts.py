"""Finds the batch size and thread layout at which stock CTranslate2 is fastest here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from edgemt.console import note
from edgemt_bench.processes import Bench
from edgemt_bench.systems import System
from edgemt_bench.testset import spread

Layout = Mapping[str, int]

# By the kinds of system that are searched. A Generator reads prompts of unequal lengths slowly.
BATCH_SIZES = {"stock_ct2": (16, 32, 64, 128), "stock_generator": (1, 4, 16)}
_SENTENCES_ALONE = 16
_SENTENCES_BATCHED = 256


@dataclass(frozen=True, slots=True)
class Layouts:
    single: Layout = field(default_factory=dict)
    batched: Layout = field(default_factory=dict)
    trials: Sequence[Mapping[str, Any]] = ()

    @property
    def details(self) -> dict[str, str]:
        ways = {"alone:": self.single, "batches:": self.batched}
        return {way: _spelt(layout) for way, layout in ways.items() if layout}


def search_layouts(bench: Bench, system: System, batch_sizes: Sequence[int]) -> Layouts:
    """Tries batch sizes with a worker on each thread, then other layouts at the best size."""
    threads, trials = bench.settings.threads, []
    shares = [share for share in range(1, threads + 1) if threads % share == 0]
    times: dict[tuple[bool, str], float] = {}

    def seconds(layout: Layout, alone: bool) -> float:
        if (key := (alone, _spelt(layout))) not in times:
            note(f"Tuning {system.name}, {'alone' if alone else 'batches'}: {_spelt(layout)}")
            # With too few batches to share out, several workers would look worse than they are.
            count = _SENTENCES_ALONE if alone else _SENTENCES_BATCHED * threads
            rows = spread(bench.data.filled_rows, count)
            times[key] = sum(bench.measure(system, rows, alone, layout).timing.seconds)
            trials.append({**layout, "alone": alone, "sentences": len(rows), "seconds": times[key]})
        return times[key]

    def fastest(candidates: Sequence[Layout], alone: bool) -> Layout:
        if len(candidates) == 1:
            return candidates[0]
        return min(candidates, key=lambda layout: seconds(layout, alone))

    single: Layout = {}
    batched: Layout = {}
    if bench.settings.latency_sentences:
        single = fastest([_layout(1, share, 1) for share in shares], alone=True)
    if bench.settings.batches:
        best = fastest([_layout(threads, 1, size) for size in batch_sizes], alone=False)
        layouts = [_layout(threads // share, share, best["batch_size"]) for share in shares]
        batched = fastest(layouts, alone=False)
    return Layouts(single, batched, trials)


def _layout(inter_threads: int, intra_threads: int, batch_size: int) -> Layout:
    return {
        "inter_threads": inter_threads,
        "intra_threads": intra_threads,
        "batch_size": batch_size,
    }


def _spelt(layout: Layout) -> str:
    return " ".join(f"{key}={value}" for key, value in layout.items())
