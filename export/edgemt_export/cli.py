"""The edgemt-export command."""

import argparse
import os
import signal
from collections.abc import Sequence
from pathlib import Path

from edgemt import console
from edgemt.bundle import MANIFEST, TOKENIZER, Bundle
from edgemt.engines import ENGINES
from edgemt.errors import needs_extra
from edgemt.routes import describe
from edgemt.store import refuse_replacing
from edgemt_export.errors import ExportError


def main(argv: Sequence[str] | None = None) -> int:
    return console.run(_parser(), _run, argv)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="edgemt-export", description="Turns a checkpoint into a bundle, and checks it."
    )
    add = parser.add_argument
    add("model", help="hub id, catalogue name, checkpoint or adapter folder, or a bundle to add to")
    add("-o", "--output", type=Path, help="the bundle's folder (default: in the model store)")
    precision = parser.add_mutually_exclusive_group()
    precision.add_argument("--int8", action="store_true", help="8-bit weights (the default)")
    precision.add_argument(
        "--int4", action="store_true", help="4-bit weights where the model bears them (ONNX only)"
    )
    precision.add_argument("--float32", action="store_true", help="the weights as they are")
    add("--engine", choices=[*ENGINES, "all"], default="onnx")
    add(
        "--sample",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="text to check on, a sentence a line, one file for each language",
    )
    add(
        "--languages",
        type=lambda codes: codes.split(","),
        default=[],
        metavar="CODE,CODE",
        help="keep only these languages and their vocabulary",
    )
    add("--from", dest="source", metavar="CODE", help="keep, or name, this source language")
    add("--to", dest="target", metavar="CODE", help="keep, or name, this target language")
    add("--prompt", help="T5 only: the text before each sentence, for the pair --from and --to")
    add(
        "--adapter",
        nargs="+",
        action="extend",
        metavar="NAME=PATH",
        help="keep this LoRA, bottleneck or soft prompt beside the base (ONNX only)",
    )
    return parser


def _run(options: argparse.Namespace) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up too.
    folder = Path(options.model)
    is_bundle = (folder / MANIFEST).is_file() and (folder / TOKENIZER).is_dir()
    work = _add if is_bundle else _export
    bundle = work(options, _adapters(options.adapter or ()))
    pairs = describe(bundle.routes, most=8)
    print(f"{bundle.path}: {bundle.size_bytes / 1e6:.1f} MB, {pairs}, {bundle.manifest.licence}")


def _export(options: argparse.Namespace, adapters: dict[str, Path]) -> Bundle:
    with needs_extra("export"):
        from edgemt_export.checkpoints.routes import Pair
        from edgemt_export.export import export
    engines = ENGINES if options.engine == "all" else [options.engine]
    if "ct2" in engines:
        with needs_extra("ct2"):  # Now, not after minutes of work.
            import ctranslate2  # noqa: F401
    return export(
        options.model,
        options.output,
        int8=not options.float32,
        int4=options.int4,
        engines=engines,
        languages=options.languages,
        pair=Pair(source=options.source, target=options.target, prompt=options.prompt),
        sample=options.sample,
        adapters=adapters,
    )


def _add(options: argparse.Namespace, adapters: dict[str, Path]) -> Bundle:
    with needs_extra("export"):
        from edgemt_export.adapters.add import add_adapters
    plain = vars(_parser().parse_args(["--", options.model]))
    changed = {name for name, value in vars(options).items() if value != plain[name]}
    if changed - {"adapter", "output", "int8"}:
        raise ExportError(
            f"{options.model} is a bundle already, which takes only --adapter and -o. "
            f"For other options, export its checkpoint again."
        )
    if options.output:
        refuse_replacing(options.output)
    path = Path(options.model)
    return add_adapters(Bundle.open(path), adapters, options.output or path)


def _adapters(arguments: Sequence[str]) -> dict[str, Path]:
    adapters = {}
    for argument in arguments:
        name, _, path = argument.partition("=")
        if not path:
            raise ExportError(
                f"--adapter {argument} lacks a name or a path. Write it as NAME=PATH."
            )
        if name in adapters:
            raise ExportError(f"Two adapters are named {name}. Give each its own name.")
        adapters[name] = Path(path).expanduser()  # After "=", not every shell does it.
    return adapters
