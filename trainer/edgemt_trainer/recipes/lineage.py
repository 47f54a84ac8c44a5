"""What the reports of the runs behind a model tell of it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from edgemt.console import note
from edgemt.errors import InputError
from edgemt_export.checkpoints.locate import read_json
from edgemt_trainer.corpora.sets import SPLIT
from edgemt_trainer.corpora.split import seen, sentences_of
from edgemt_trainer.folders import REPORT
from edgemt_trainer.synthesis.texts import read_text


def training_cost(runs: Sequence[Path]) -> dict[str, Any] | None:
    """Of one run, or of all the runs whose adapters make up a system."""
    costs = [cost for run in runs if (cost := read_json(run / REPORT).get("training"))]
    if len(costs) <= 1:
        return dict(costs[0]) if costs else None
    summed = ("trainable_parameters", "training_seconds")
    peak = max(cost["peak_memory_mb"] for cost in costs)
    return {key: sum(cost[key] for cost in costs) for key in summed} | {"peak_memory_mb": peak}


def count_seen(run: Path, sets: Sequence[Sequence[str]], source: str, target: str) -> list[int]:
    """How many sentences of each set are source text of `run`, or of a run that it built on."""
    trained: set[str] = set()
    for name in dict.fromkeys(_corpora(run)):
        try:
            trained |= sentences_of((line, line) for line in read_text(name, source, target))
        except InputError:
            note(f"{run} was tuned on {name}, which cannot be read now to look for test text.")
    return [len(seen(((line, line) for line in lines), trained)) for lines in sets]


def _corpora(run: Path) -> Iterator[str]:
    visited = set()
    while run not in visited and (options := read_json(run / REPORT).get("options")):
        visited.add(run)
        if (run / SPLIT).is_dir():  # What it held out of its corpus, it has not seen.
            options["train"] = [str(run / SPLIT / "train")]
        for key in ("train", "synthetic", "mix"):
            yield from options.get(key) or ()
        run = Path(str(options.get("model")))
