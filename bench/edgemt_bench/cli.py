"""The edgemt-bench command."""

import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from edgemt import console
from edgemt.errors import InputError
from edgemt.files import replacing
from edgemt_bench.arguments import compare_parser, measure_parser
from edgemt_bench.lineup import line_up
from edgemt_bench.overlap import measure_overlap, sides
from edgemt_bench.processes import Bench
from edgemt_bench.report import Report, Settings, join

# Modules that need the bench extra are imported late, so that its absence is reported in a line.


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if argv and argv[0] == "compare":
        return console.run(compare_parser(), _compare, argv[1:])
    return console.run(measure_parser(), _measure, argv)


def _compare(args: Namespace) -> int:
    _check_outputs(args, args.reports)
    return _show(join(args.reports), args)


def _measure(args: Namespace) -> int:
    from edgemt_bench.rounds import run_rounds
    from edgemt_bench.summary import choose_baseline

    corpora = list(dict.fromkeys([*args.memory, *args.train]))
    inputs = [*args.source, *args.reference, *args.domains, *args.documents, *corpora]
    _check_outputs(args, inputs)
    with tempfile.TemporaryDirectory() as scratch:
        data, systems = line_up(args, Path(scratch))
        choose_baseline(systems, args.baseline)  # A misspelt name should not cost a whole run.
        pair = data.source, data.target
        _check_outputs(args, [path for it in corpora for code in pair for path in sides(it, code)])
        overlaps = [found for corpus in corpora for found in measure_overlap(data, corpus)]
        has_same_prompts = any(system.kind == "stock_generator" for system in systems)
        latency_sentences = min(args.latency_sentences, len(data.filled_rows))
        settings = Settings(
            threads=args.threads,
            beam=args.beam,
            raw=args.raw or bool(args.forced_tokens) or has_same_prompts,
            forced_tokens=args.forced_tokens,
            rounds=args.rounds,
            latency_sentences=0 if args.only == "batches" else latency_sentences,
            batches=args.only != "latency",
        )
        run = run_rounds(Bench(data, settings), systems, args.ct2_batch)
    return _show(Report(data, [replace(run, overlaps=overlaps)]), args)


def _check_outputs(args: Namespace, inputs: Sequence[Path]) -> None:
    """Before measuring, so that a wrong path costs neither the run nor the user's files."""
    taken = [path.resolve() for path in inputs]
    for path in filter(None, (args.json, args.html)):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        if path.exists() and not path.is_file():
            continue  # A pipe or a device.
        if (target := path.resolve()) in taken:
            raise InputError(f"{path} is given twice, and would be overwritten. Name another file.")
        taken.append(target)
        try:
            tempfile.TemporaryFile(dir=next(filter(Path.exists, target.parents))).close()
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from None


def _show(report: Report, args: Namespace) -> int:
    from edgemt_bench.budgets import Budgets, judge
    from edgemt_bench.summary import summarize
    from edgemt_bench.views.page import page
    from edgemt_bench.views.terminal import terminal

    summary = summarize(report, args.baseline)
    if args.json:
        report.save(args.json, asdict(summary))
    if args.html:
        with replacing(args.html) as draft:
            draft.write_text(page(report, summary), "utf-8")
    print(terminal(report, summary))
    budgets = Budgets(
        bleu_loss=args.max_bleu_loss, p95_ms=args.max_p95_ms, memory_mb=args.max_memory_mb
    )
    verdicts = judge(summary, budgets, is_baseline_named=bool(args.baseline))
    if verdicts:
        print("", *verdicts, sep="\n")
    return 0 if all(verdict.is_kept for verdict in verdicts) else 1
