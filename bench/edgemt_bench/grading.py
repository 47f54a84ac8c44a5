"""Judges each system's outputs: by the references or, without any, by the original's outputs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edgemt.text.scripts import TOKEN
from edgemt_bench import quality
from edgemt_bench.mistakes import Mistake, classify
from edgemt_bench.quality import Difference, Score, Statistics
from edgemt_bench.report import Measurement, Report
from edgemt_bench.testset import TestSet, rows_by

AGREEMENT = "agreement"

_LENGTHS = {"1-10": 10, "11-20": 20, "21-40": 40, "over 40": float("inf")}
_WORST_SENTENCES = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Grade:
    # The mappings inside are by metric.
    scores: Mapping[str, Score]
    differences: Mapping[str, Difference]
    by_domain: Mapping[str, Mapping[str, float]]
    by_length: Mapping[str, Mapping[str, float]]
    # The share of outputs that equal what they are judged by.
    identical: float
    # Sentences that have each mistake, and some mistake of each group.
    mistakes: Mapping[str, int]
    worst_rows: Sequence[int]


def standard(report: Report) -> Sequence[str]:
    """What outputs are judged by. Empty where the report has nothing for that."""
    original = (each.outputs for each in report.systems if each.kind == "original" and each.outputs)
    return report.data.references or next(original, report.data.originals)


def grade_all(report: Report, baseline: Measurement) -> dict[str, Grade]:
    data, wanted = report.data, standard(report)
    metrics = {name: name for name in quality.METRICS} if data.references else {AGREEMENT: "chrF"}
    systems = [system for system in report.systems if system.outputs and wanted]
    counts = {
        system.name: {
            label: quality.statistics(system.outputs, wanted, data.target, metric)
            for label, metric in metrics.items()
        }
        for system in systems
    }
    return {
        system.name: _grade(
            data,
            system.outputs,
            wanted,
            counts[system.name],
            {} if system is baseline else counts.get(baseline.name, {}),
        )
        for system in systems
    }


def rows_by_domain(data: TestSet) -> dict[str, list[int]]:
    return rows_by(data.domains)


def rows_by_length(data: TestSet) -> dict[str, list[int]]:
    lengths = [len(TOKEN.findall(sentence)) for sentence in data.sentences]
    found = rows_by([next(k for k, most in _LENGTHS.items() if n <= most) for n in lengths])
    return {label: found[label] for label in _LENGTHS if label in found}


def _grade(
    data: TestSet,
    outputs: Sequence[str],
    wanted: Sequence[str],
    counts: Mapping[str, Statistics],
    baseline: Mapping[str, Statistics],
) -> Grade:
    def scores_of(groups: Mapping[str, Sequence[int]]) -> dict[str, dict[str, float]]:
        return {
            label: {metric: each.value(rows) for metric, each in counts.items()}
            for label, rows in groups.items()
        }

    tally: Counter[str] = Counter()
    for row in zip(data.sentences, outputs, wanted, strict=True):
        found = classify(*row, (data.source, data.target))
        tally.update({name for mistake in found for name in (mistake.group, mistake.label)})
    chrf = "chrF" if data.references else AGREEMENT
    losses = {
        row: (baseline[chrf].value([row]) if baseline else 100) - counts[chrf].value([row])
        for row in data.filled_rows
    }
    worse = [row for row, loss in losses.items() if loss > 0]
    return Grade(
        scores={metric: each.score for metric, each in counts.items()},
        differences={name: quality.difference(counts[name], baseline[name]) for name in baseline},
        by_domain=scores_of(rows_by_domain(data)),
        by_length=scores_of(rows_by_length(data)),
        identical=sum(map(str.__eq__, outputs, wanted)) / len(wanted),
        mistakes={name: tally[name] for each in Mistake for name in (each.group, each.label)},
        worst_rows=sorted(worse, key=lambda row: -losses[row])[:_WORST_SENTENCES],
    )
