"""Lets the systems take turns, so that a machine's slow minutes fall on all of them."""

import random
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from edgemt.console import note
from edgemt_bench.layouts import BATCH_SIZES, Layouts, search_layouts
from edgemt_bench.machine import describe_machine
from edgemt_bench.processes import Bench, Result
from edgemt_bench.report import Measurement, Run
from edgemt_bench.systems import System
from edgemt_bench.testset import spread
from edgemt_bench.workers.harness import versions


def run_rounds(bench: Bench, systems: Sequence[System], ct2_batch_sizes: Sequence[int]) -> Run:
    settings, rows = bench.settings, bench.data.filled_rows
    layouts = {
        each.name: search_layouts(bench, each, ct2_batch_sizes or BATCH_SIZES[each.kind])
        if each.kind in BATCH_SIZES
        else Layouts()
        for each in systems
    }
    single: dict[str, list[Result]] = {system.name: [] for system in systems}
    batched: dict[str, list[Result]] = {system.name: [] for system in systems}
    # A document is read from its beginning, and in order.
    in_order, count = bool(bench.data.documents), settings.latency_sentences
    sample = rows[:count] if in_order else spread(rows, count)
    for number in range(settings.rounds):
        turns = systems[::-1] if number % 2 else systems
        order = random.Random(number).sample(rows, len(rows)) if number and not in_order else rows
        for system in turns if sample else ():
            note(f"Round {number + 1} of {settings.rounds}: {system.name}, one at a time")
            layout = layouts[system.name].single
            single[system.name].append(bench.measure(system, sample, True, layout))
        for system in turns if settings.batches else ():
            note(f"Round {number + 1} of {settings.rounds}: {system.name}, in batches")
            layout = layouts[system.name].batched
            batched[system.name].append(bench.measure(system, order, False, layout))
    return Run(
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        machine=describe_machine(),
        versions=versions("edgemt", "sacrebleu", "numpy"),
        settings=settings,
        systems=[
            _measurement(bench, each, layouts[each.name], single[each.name], batched[each.name])
            for each in systems
        ],
    )


def same_output(
    single: Sequence[Mapping[int, str]], batched: Sequence[Mapping[int, str]]
) -> dict[str, float]:
    """Each argument has a pass's outputs for each round. Batches after the first were shuffled."""

    def share(passes: Sequence[Mapping[int, str]]) -> float:
        rows = passes[0]
        return sum(len({outputs[row] for outputs in passes}) == 1 for row in rows) / len(rows)

    shares = {}
    if single and batched:
        shares["alone and batched"] = share([single[0], batched[0]])
    if len(batched) > 1:
        shares["batched and shuffled"] = share(batched)
    if single and len(batched) > 1:
        shares["all three"] = share([*single, *batched])
    return shares


def _measurement(
    bench: Bench,
    system: System,
    layouts: Layouts,
    single: Sequence[Result],
    batched: Sequence[Result],
) -> Measurement:
    first, data = [*batched, *single][0], bench.data
    is_scored = len(first.outputs) == len(data.filled_rows) and not bench.settings.forced_tokens
    outputs = [first.outputs.get(row, "") for row in range(len(data.sentences))]
    return Measurement(
        name=system.name,
        kind=system.kind,
        details={**system.details, **first.details, **layouts.details},
        disk_bytes=system.disk_bytes,
        single=[result.timing for result in single],
        batched=[result.timing for result in batched],
        outputs=outputs if is_scored else [],
        same_output=same_output(
            [result.outputs for result in single],
            # Documents are never shuffled.
            [result.outputs for result in (batched[:1] if data.documents else batched)],
        ),
        trials=layouts.trials,
    )
