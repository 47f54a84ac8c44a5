"""The tables on where examples come from, and on what they share with the test set."""

from collections.abc import Mapping

from edgemt_bench.grading import Grade
from edgemt_bench.overlap import ALL
from edgemt_bench.report import Report
from edgemt_bench.views.table import Table, by_name


def matrix(report: Report, grades: Mapping[str, Grade]) -> Table:
    """Systems without a memory are in it too, to measure the gains from."""
    memories = {system.details.get("memory") for system in report.systems} - {None}
    rows = {
        name: {domain: f"{scores['chrF']:.1f}" for domain, scores in grade.by_domain.items()}
        for name, grade in grades.items()
        if len(memories) > 1 and report.data.references
    }
    return by_name("Examples (rows) against test domain (columns), in chrF", rows)


def overlap(report: Report) -> Table:
    rows = {
        f"{each.corpus}, {each.language}" + f", for {domain}" * (domain != ALL): {
            label: f"{share:.1%}" for label, share in shares.items()
        }
        for run in report.runs
        for each in run.overlaps
        for domain, shares in each.shares.items()
    }
    return by_name("Share of the test set that the memory or the training data holds", rows)
