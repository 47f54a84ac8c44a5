"""Sets the scores of several systems side by side, in Markdown."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from edgemt.errors import InputError
from edgemt_bench.mistakes import Mistake
from edgemt_export.checkpoints.locate import read_json
from edgemt_trainer.folders import REPORT, write_json
from edgemt_trainer.grouping.families import family_of
from edgemt_trainer.recipes.options import Table

ERROR_GROUPS = list(dict.fromkeys(mistake.group for mistake in Mistake))

Row = Mapping[str, Any]

_SCORES: Mapping[str, Callable[[Row], str]] = {
    "system": lambda row: row["label"] + " *" * bool(caveats(row)),
    "BLEU": lambda row: f"{row['test']['BLEU']['value']:.1f}",
    "chrF": lambda row: f"{row['test']['chrF']['value']:.1f}",
}
_FURTHER: Mapping[str, Callable[[Row], str]] = {
    "general BLEU": lambda row: row["general"] and f"{row['general']['BLEU']['value']:.1f}",
    "trainable": lambda row: row["training"] and f"{row['training']['trainable_parameters']:,}",
    "training s": lambda row: row["training"] and f"{row['training']['training_seconds']:.0f}",
    "peak MB": lambda row: row["training"] and f"{row['training']['peak_memory_mb']:,.0f}",
    f"errors % ({' / '.join(ERROR_GROUPS)})": lambda row: " / ".join(
        f"{100 * share:.0f}" for share in row["test"]["error_shares"].values()
    ),
    "latency ms": lambda row: row["latency_ms"] and f"{row['latency_ms']:.0f}",
}


def tabulate(options: Table) -> str:
    """Without the columns that no row fills."""
    rows = [read_json(Path(folder, REPORT)) for folder in options.rows]
    for folder, row in zip(options.rows, rows, strict=True):
        if "latency_ms" not in row:
            raise InputError(f"{folder} holds no scores. Give only score steps as rows.")
    scores, further = (
        [[title, *map(cell, rows)] for title, cell in part.items()] for part in (_SCORES, _FURTHER)
    )
    columns = [*scores, *(_breakdown(rows, options) if options.by else ()), *further]
    text = _markdown([[cell or "-" for cell in cells] for cells in columns if any(cells[1:])])
    text += "".join(f"\n\n\\* {line}" for row in rows for line in caveats(row))
    write_json(options.output / REPORT, {"rows": rows})
    (options.output / "table.md").write_text(f"{text}\n", "utf-8")
    return text


def caveats(row: Row) -> list[str]:
    return [
        f"{row['label']} has seen the source side of {found['seen_sources']:,} of the "
        f"{found['pairs']:,} {role} pairs in training, so its scores may not hold for other text."
        for role in ("test", "general")
        if (found := row[role]) and found["seen_sources"]
    ]


def _breakdown(rows: Sequence[Row], options: Table) -> list[list[str]]:
    """A column for each test set, language or family, with the mean of its sets."""
    names = _short_names([one["corpus"] for row in rows for one in row["test"]["sets"]])
    parts: dict[str, list[list[float]]] = {}
    for number, row in enumerate(rows):
        for one in row["test"]["sets"]:
            part = names[one["corpus"]] if options.by == "test" else one["target"]
            part = (family_of(part) or part) if options.by == "family" else part
            cells = parts.setdefault(part, [[] for _ in rows])
            cells[number].append(one[options.metric]["value"])
    return [
        [f"{part} {options.metric}", *(f"{statistics.mean(c):.1f}" if c else "" for c in cells)]
        for part, cells in parts.items()
        if len(parts) > 1
    ]


def _short_names(corpora: Sequence[str]) -> dict[str, str]:
    """The parts of each path that not all share: data/law/test and data/news/test are law, news."""
    parts = {name: Path(name).parts for name in corpora}
    shared = set.intersection(*map(set, parts.values()))
    return {
        name: "/".join(part for part in own if part not in shared) or own[-1]
        for name, own in parts.items()
    }


def _markdown(columns: Sequence[Sequence[str]]) -> str:
    padded = []
    for title, *cells in columns:
        width = max(map(len, [title, *cells]))
        padded.append([cell.ljust(width) for cell in (title, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))
