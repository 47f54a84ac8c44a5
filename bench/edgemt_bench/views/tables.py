"""The tables that the terminal and the page both show."""

from collections.abc import Callable, Mapping, Sequence

from edgemt_bench.grading import AGREEMENT, Grade, rows_by_domain, rows_by_length, standard
from edgemt_bench.mistakes import Mistake
from edgemt_bench.report import Report, Run, describe_data
from edgemt_bench.speed import Speed, Spread
from edgemt_bench.summary import Figures, Summary
from edgemt_bench.views.examples import matrix, overlap
from edgemt_bench.views.table import Cells, Table, by_name


def conditions(report: Report) -> list[str]:
    """What was run, and where."""
    lines = [f"Data: {describe_data(report.data)}"]
    for number, run in enumerate(report.runs, 1):
        label = f"Run {number}" if len(report.runs) > 1 else "Run"
        lines.append(f"{label}: {', '.join(run.machine.values())}; {run.date[:10]}")
        lines.append(f"  {_listed(run.versions)}; {_settings(run)}")
        lines += [f"  {system.name}: {_listed(system.details)}" for system in run.systems]
    return lines


def tables(report: Report, summary: Summary) -> list[Table]:
    """A table that would be empty is left out."""
    grades = {system.name: system.grade for system in summary.systems if system.grade}
    domains, lengths = rows_by_domain(report.data), rows_by_length(report.data)
    same = {
        system.name: {ways: f"{share:.1%}" for ways, share in system.same_output.items()}
        for system in report.systems
    }
    found = [
        _quality(report, summary, grades),
        _timed("One sentence at a time", summary, _latency),
        _timed("In batches", summary, lambda system: _throughput(system, system.batched)),
        _timed("Start-up and footprint", summary, _footprint),
        by_name("Sentences with the same output", same),
        _breakdown("By domain", domains, {name: each.by_domain for name, each in grades.items()}),
        matrix(report, grades),
        _breakdown(
            "By source length, in words and marks",
            lengths,
            {name: each.by_length for name, each in grades.items()},
        ),
        _mistakes(report, grades),
        overlap(report),
    ]
    return [table for table in found if len(table.rows) > 1 or table.notes]


def _quality(report: Report, summary: Summary, grades: Mapping[str, Grade]) -> Table:
    if not grades:
        why = (
            "no system translated the whole test set at its natural length"
            if standard(report) or not any(system.outputs for system in report.systems)
            else "give --reference, or --original to see the agreement with it"
        )
        return Table("Quality", [], [f"Not measured: {why}."])

    def cells(grade: Grade) -> Cells:
        found = {metric: f"{score.value:.2f}" for metric, score in grade.scores.items()}
        if AGREEMENT in found:
            return found | {"identical": f"{grade.identical:.1%}"}
        return found | {
            f"Δ {metric}": f"{gap.value:+.2f} ({gap.low:+.2f} to {gap.high:+.2f})"
            for metric, gap in grade.differences.items()
        }

    scores = next(iter(grades.values())).scores
    notes = [f"{metric}: {score.signature}" for metric, score in scores.items()]
    if AGREEMENT in scores:
        notes.insert(0, "Agreement is chrF against the original's output. It is not quality.")
    elif any(grade.differences for grade in grades.values()):
        notes.insert(0, f"Δ is against {summary.baseline}, with a 95% paired bootstrap interval.")
    title = "Agreement with the original" if AGREEMENT in scores else "Quality"
    return by_name(title, {name: cells(grade) for name, grade in grades.items()}, notes)


def _timed(title: str, summary: Summary, cells: Callable[[Figures], Cells]) -> Table:
    rows = {system.name: found for system in summary.systems if (found := cells(system))}
    runs = {system.name: str(system.run) for system in summary.systems}
    if len(set(runs.values())) == 1 or not rows:
        return by_name(title, rows)
    note = "Runs differ in machine or time, so ratios are given only within a run."
    return by_name(title, {name: {"run": runs[name], **rows[name]} for name in rows}, [note])


def _latency(system: Figures) -> Cells:
    if not (latency := system.latency):
        return {}
    ranks = {"p50 ms": latency.p50_ms, "p95 ms": latency.p95_ms, "p99 ms": latency.p99_ms}
    cells = {name: _spread(spread) for name, spread in ranks.items()}
    return {**cells, **_throughput(system, system.single)}


def _throughput(system: Figures, speed: Speed | None) -> Cells:
    if not speed:
        return {}
    cells = {
        "sentences/s": _spread(speed.sentences_per_second),
        "tokens/s": _spread(speed.tokens_per_second),
    }
    if speed.speedup:
        cells[f"speed vs {system.against}"] = _spread(speed.speedup, "x")
    return cells


def _footprint(system: Figures) -> Cells:
    ways = {"alone": system.single, "batched": system.batched}
    speeds = {way: speed for way, speed in ways.items() if speed}
    first = next(iter(speeds.values()))
    cells = {"start ms": _spread(first.start_ms)}
    if first.start_ratio:
        cells[f"start vs {system.against}"] = _spread(first.start_ratio, "x")
    for way, speed in speeds.items():
        cells[f"peak MB {way}"] = f"{speed.peak_mb:,.0f}"
        if speed.gpu_peak_mb:
            cells[f"GPU MB {way}"] = f"{speed.gpu_peak_mb:,.0f}"
    return cells | {"disk MB": _number(system.disk_mb)}


def _breakdown(
    title: str,
    groups: Mapping[str, Sequence[int]],
    scores: Mapping[str, Mapping[str, Mapping[str, float]]],
) -> Table:
    if not scores or len(groups) < 2:
        return Table(title, [])
    first = next(iter(scores.values()))[next(iter(groups))]
    metrics = list(first)[:2]

    def cells(label: str) -> list[str]:
        return [" / ".join(f"{of[label][each]:.1f}" for each in metrics) for of in scores.values()]

    rows = [[label, str(len(members)), *cells(label)] for label, members in groups.items()]
    return Table(f"{title} ({' / '.join(metrics)})", [["", "sentences", *scores], *rows])


def _mistakes(report: Report, grades: Mapping[str, Grade]) -> Table:
    groups, size = {mistake.group for mistake in Mistake}, len(report.data.sentences)
    rows = [
        [
            name if name in groups else f"  {name}",
            *(f"{of.mistakes[name]} ({of.mistakes[name] / size:.1%})" for of in grades.values()),
        ]
        for name in next((grade.mistakes for grade in grades.values()), ())
    ]
    what = "errors, by rule" if report.data.references else "departures from the original"
    return Table(f"Sentences with {what}", [["", *grades], *rows])


def _spread(spread: Spread, unit: str = "") -> str:
    middle = f"{_number(spread.median)}{unit}"
    if spread.low == spread.high:
        return middle
    return f"{middle} ({_number(spread.low)}-{_number(spread.high)})"


def _number(value: float) -> str:
    """About three digits, which is more than a timing holds."""
    return f"{value:,.{(value < 100) + (value < 10)}f}"


def _settings(run: Run) -> str:
    settings = run.settings
    parts = [f"threads {settings.threads}", f"beam {settings.beam}"]
    parts.append("raw" if settings.raw else "full pipeline")
    if settings.forced_tokens:
        parts.append(f"outputs forced to {settings.forced_tokens} tokens")
    if settings.latency_sentences:
        parts.append(f"{settings.latency_sentences} sentences alone")
    spread = ", shown as median (lowest-highest)" if settings.rounds > 1 else ""
    return f"{', '.join(parts)}, rounds {settings.rounds}{spread}"


def _listed(details: Mapping[str, str]) -> str:
    return ", ".join(f"{key} {value}" for key, value in details.items())
