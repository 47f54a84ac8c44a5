"""A report as one HTML page, with no script and nothing to fetch."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib import resources

from edgemt_bench.grading import standard
from edgemt_bench.mistakes import Mistake, classify
from edgemt_bench.report import Report, describe_data
from edgemt_bench.summary import Summary
from edgemt_bench.views.plot import Point, plot
from edgemt_bench.views.table import Table
from edgemt_bench.views.tables import conditions, tables


def page(report: Report, summary: Summary) -> str:
    title = escape(f"edgemt-bench: {report.data.source} to {report.data.target}")
    style = (resources.files(__package__) / "page.css").read_text("utf-8")
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{style}</style><h1>{title}</h1>",
        _notes([describe_data(report.data)]),
        _figure(report, summary),
        *map(_section, tables(report, summary)),
        _worst_sentences(report, summary),
        f"<h2>Conditions</h2>{_notes(conditions(report))}</html>",
    ]
    return "\n".join(parts)


def _figure(report: Report, summary: Summary) -> str:
    points, metric = [], ""
    for system in summary.systems:
        if system.grade and system.latency:
            metric, score = next(iter(system.grade.scores.items()))
            gap = system.grade.differences.get(metric)
            points.append(
                Point(
                    name=system.name + (f" (run {system.run})" if len(report.runs) > 1 else ""),
                    milliseconds=system.latency.p50_ms,
                    score=score.value,
                    score_low=score.value + (gap.low - gap.value if gap else 0),
                    score_high=score.value + (gap.high - gap.value if gap else 0),
                )
            )
    if not points:
        return ""
    notes = [
        "Higher and further left is better. Level bars span the rounds.",
        f"Upright bars are the 95% interval of the difference from {summary.baseline}.",
    ]
    if len(report.runs) > 1:
        notes.append("Each latency is that of its own run's machine and settings: see Conditions.")
    drawing = plot(points, "median milliseconds for one sentence (logarithmic)", metric)
    heading = "Quality" if report.data.references else "Agreement"
    return f'<h2>{heading} against latency</h2><div class="scroll">{drawing}</div>{_notes(notes)}'


def _section(table: Table) -> str:
    def cell(text: str) -> str:
        value, bracket, rest = escape(text).partition(" (")
        return f"<td>{value}<small>{bracket}{rest}</small></td>"

    rows = [
        f'<th class="{"part" if name.startswith(" ") else "whole"}">{escape(name)}</th>'
        + "".join(map(cell, cells))
        for name, *cells in table.rows[1:]
    ]
    grid = _grid("figures", table.rows[0], rows) if rows else ""
    return f"<h2>{escape(table.title)}</h2>{grid}{_notes(table.notes)}"


def _worst_sentences(report: Report, summary: Summary) -> str:
    data, wanted = report.data, standard(report)
    outputs = {system.name: system.outputs for system in report.systems}

    def cell(text: str, language: str, mistakes: Iterable[str] = ()) -> str:
        start = f'<td dir="auto" lang="{escape(language)}">'
        return f"{start}{escape(text)}<small>{', '.join(mistakes)}</small></td>"

    def side_by_side(row: int, names: Sequence[str]) -> str:
        source = data.sentences[row]
        cells = [cell(source, data.source), cell(wanted[row], data.target)]
        for text in (outputs[name][row] for name in names):
            found = classify(source, text, wanted[row], (data.source, data.target))
            cells.append(cell(text, data.target, (each.label for each in Mistake if each in found)))
        return "".join(cells)

    parts = []
    for system in summary.systems:
        if system.grade and system.grade.worst_rows:
            names, rule = [system.name], "lowest chrF"
            if system.grade.differences:
                names, rule = (
                    [summary.baseline, system.name],
                    f"most chrF lost to {summary.baseline}",
                )
            header = ["source", "reference" if data.references else "the original's output", *names]
            rows = [side_by_side(row, names) for row in system.grade.worst_rows]
            heading = f"<summary>{escape(system.name)} <small>{escape(rule)}</small></summary>"
            parts.append(f"<details open>{heading}{_grid('sentences', header, rows)}</details>")
    return "<h2>Worst sentences</h2>" + "".join(parts) if parts else ""


def _grid(style: str, header: Sequence[str], rows: Sequence[str]) -> str:
    """`rows` are markup already."""
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    table = f'<table class="{style}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return f'<div class="scroll">{table}</div>'


def _notes(lines: Sequence[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)
