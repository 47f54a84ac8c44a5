"""A report as plain text."""

from edgemt import console
from edgemt_bench.report import Report
from edgemt_bench.summary import Summary
from edgemt_bench.views.tables import conditions, tables


def terminal(report: Report, summary: Summary) -> str:
    blocks = [conditions(report)]
    blocks += [
        [table.title, console.table(table.rows), *table.notes] for table in tables(report, summary)
    ]
    return "\n\n".join("\n".join(filter(None, block)) for block in blocks)
