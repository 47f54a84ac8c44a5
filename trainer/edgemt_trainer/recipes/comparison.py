"""Scores bundles on whole test sets, and sets them side by side with what their training cost."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edgemt import Translator
from edgemt.errors import InputError
from edgemt_bench.machine import describe_machine
from edgemt_bench.mistakes import Mistake, classify
from edgemt_bench.quality import score
from edgemt_bench.testset import spread
from edgemt_export.checkpoints.locate import read_json
from edgemt_trainer.corpora.read import Corpus, read_corpus
from edgemt_trainer.folders import REPORT, write_json
from edgemt_trainer.recipes.kinds import Score, Table

_GROUPS = list(dict.fromkeys(mistake.group for mistake in Mistake))

_COLUMNS: Mapping[str, Callable[[Any], str]] = {
    "system": lambda row: row["label"],
    "BLEU": lambda row: f"{row['test']['BLEU']['value']:.1f}",
    "chrF": lambda row: f"{row['test']['chrF']['value']:.1f}",
    "general BLEU": lambda row: row["general"] and f"{row['general']['BLEU']['value']:.1f}",
    "trainable": lambda row: row["training"] and f"{row['training']['trainable_parameters']:,}",
    "training s": lambda row: row["training"] and f"{row['training']['training_seconds']:.0f}",
    "peak MB": lambda row: row["training"] and f"{row['training']['peak_memory_mb']:,.0f}",
    f"errors % ({' / '.join(_GROUPS)})": lambda row: " / ".join(
        f"{100 * row['test']['error_shares'][group]:.0f}" for group in _GROUPS
    ),
    "latency ms": lambda row: f"{row['latency_ms']:.0f}",
}


def score_bundle(options: Score) -> str:
    test = read_corpus(options.test, options.source, options.target)
    general = options.general and read_corpus(options.general, options.source, options.target)
    with Translator(options.bundle) as translator:
        row = {
            "label": options.label or options.output.name,
            "machine": describe_machine(),
            "options": asdict(options),
            "test": _quality(translator, test, options),
            "general": _quality(translator, general, options) if general else None,
            "training": read_json(options.run / REPORT).get("training") if options.run else None,
        }
    row["latency_ms"] = _median_latency_ms(test, options)
    write_json(options.output / REPORT, row)
    return ", ".join(f"{metric} {_COLUMNS[metric](row)}" for metric in ("BLEU", "chrF"))


def tabulate(options: Table) -> str:
    """In Markdown, without the columns that no row fills."""
    rows = [read_json(Path(folder, REPORT)) for folder in options.rows]
    for folder, row in zip(options.rows, rows, strict=True):
        if "latency_ms" not in row:
            raise InputError(f"{folder} holds no scores. Give only score steps as rows.")
    columns = [[title, *map(cell, rows)] for title, cell in _COLUMNS.items()]
    text = _markdown([[cell or "-" for cell in cells] for cells in columns if any(cells[1:])])
    write_json(options.output / REPORT, {"rows": rows})
    (options.output / "table.md").write_text(f"{text}\n", "utf-8")
    return text


def _quality(translator: Translator, corpus: Corpus, options: Score) -> dict[str, Any]:
    pair = options.source, options.target
    sources, references = zip(*corpus.pairs, strict=True)
    results = translator.translate_batch(sources, *pair, beam=options.beam, raw=options.raw)
    outputs = [result.text for result in results]
    groups = [
        {mistake.group for mistake in classify(source, output, reference, pair)}
        for source, output, reference in zip(sources, outputs, references, strict=True)
    ]
    return {
        "pairs": len(outputs),
        "checksum": corpus.digest,
        "error_shares": {name: statistics.mean(name in row for row in groups) for name in _GROUPS},
        **{name: asdict(score(outputs, references, pair[1], name)) for name in ("BLEU", "chrF")},
    }


def _median_latency_ms(corpus: Corpus, options: Score) -> float:
    sample = spread(corpus.pairs, options.latency_sentences)
    seconds = []
    with Translator(options.bundle, threads=1) as translator:
        for text, _ in [sample[0], *sample]:  # The first call loads the model.
            began = time.perf_counter()
            translator.translate(
                text, options.source, options.target, beam=options.beam, raw=options.raw
            )
            seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds[1:])


def _markdown(columns: Sequence[Sequence[str]]) -> str:
    padded = []
    for title, *cells in columns:
        width = max(map(len, [title, *cells]))
        padded.append([cell.ljust(width) for cell in (title, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))
