"""The options of edgemt-bench, and of its compare command."""

import argparse
import math
from pathlib import Path
from typing import Any

from edgemt.console import positive
from edgemt.engines import ENGINES
from edgemt.prompting.options import EXAMPLES, SELECTORS, TEMPLATES
from edgemt_bench.setups import CONTEXTS, NO_EXAMPLES

_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


def measure_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="edgemt-bench",
        description="Measures the quality, speed and memory of translation systems.",
        epilog="`edgemt-bench compare A.json B.json` joins reports from several machines.",
    )
    add = parser.add_argument_group("systems").add_argument
    add("models", nargs="+", metavar="MODEL", help="bundles, or one checkpoint to run as it is")
    add("--engine", choices=ENGINES, help="default: each engine that a bundle holds")
    add("--adapter", **_SEVERAL, metavar="NAME", help="a system for each; base stands for none")
    add("--original", action="store_true", help="add the checkpoint, in transformers")
    add("--device", choices=("cpu", "cuda"), help="where the original runs (default: cpu)")
    add("--stock-ct2", action="store_true", help="add CTranslate2's own int8 conversion")
    add("--optimum", metavar="PYTHON", help="add optimum's ONNX int8, run by this python")
    add("--checkpoint", help="what those three start from (default: the bundle's origin)")
    add("--cache", type=Path, metavar="FOLDER", help="where the peers' conversions are kept")

    add = parser.add_argument_group("data (default: the bundle's check sentences)").add_argument
    add("--from", dest="source_language", metavar="LANGUAGE")
    add("--to", dest="target_language", metavar="LANGUAGE")
    for name, meaning in {
        "--source": "one sentence a line; several files are scored as domains too",
        "--reference": "a translation of each line",
        "--domains": "a label for each line",
        "--documents": "the id of each line's document",
        "--train": "training data (a PREFIX, or a file of pairs) to look for the test set in",
    }.items():
        add(name, type=Path, **_SEVERAL, metavar="FILE", help=meaning)
    add("--limit", type=positive, metavar="N", help="use the first N lines of each file")

    add = parser.add_argument_group("language models (a system for each value)").add_argument
    add("--selector", choices=(NO_EXAMPLES, *SELECTORS), **_SEVERAL, help="how examples are chosen")
    add("--memory", type=Path, **_SEVERAL, metavar="FILE", help="pairs to choose examples from")
    add("--context", choices=CONTEXTS, **_SEVERAL, help="the document's earlier translations")
    add("--examples", type=positive, metavar="N", help=f"at most (default: {EXAMPLES})")
    add("--template", choices=TEMPLATES)
    add("--instruction", action=argparse.BooleanOptionalAction, help="state the task in words")

    add = parser.add_argument_group("measuring").add_argument
    add("--threads", type=positive, default=1, metavar="N", help="for each system (default: 1)")
    add("--beam", type=positive, default=1, metavar="N", help="default: 1, which is greedy")
    add("--raw", action="store_true", help="the bare model: no splitting, protection or retries")
    add("--rounds", type=positive, default=3, metavar="N", help="default: 3")
    add("--only", choices=("latency", "batches"), help="skip the other kind of pass")
    add(
        "--latency-sentences",
        type=positive,
        default=100,
        metavar="N",
        help="how many to translate one at a time (default: 100)",
    )
    add(
        "--forced-tokens",
        type=positive,
        metavar="N",
        help="make every output N tokens long, to time random weights; implies --raw",
    )
    add(
        "--ct2-batch",
        type=positive,
        nargs="+",
        default=(),
        metavar="N",
        help="batch sizes for stock CTranslate2 to try (default: several)",
    )
    _add_results(parser)
    return parser


def compare_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="edgemt-bench compare",
        description="Shows reports that were made on the same data, as one.",
    )
    parser.add_argument("reports", nargs="+", type=Path, metavar="REPORT")
    _add_results(parser)
    return parser


def _add_results(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("results").add_argument
    add("--baseline", metavar="NAME", help="default: the original, a peer, or the first system")
    add("--json", type=Path, metavar="FILE", help="write the report")
    add("--html", type=Path, metavar="FILE", help="write a page, with the worst sentences")
    add = parser.add_argument_group("budgets (a bundle over one gives exit status 1)").add_argument
    add("--max-bleu-loss", type=number, metavar="POINTS", help="against the baseline")
    add("--max-p95-ms", type=number, metavar="MS", help="for one sentence at a time")
    add("--max-memory-mb", type=number, metavar="MB", help="peak resident memory")


def number(text: str) -> float:
    """An argparse type."""
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value
