"""The edgemt-export command."""

import argparse
import os
import signal
from collections.abc import Sequence
from pathlib import Path

from edgemt import console
from edgemt.engines import ENGINES
from edgemt.errors import needs_extra
from edgemt.routes import describe


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="edgemt-export", description="Turns a checkpoint into a bundle, and checks it."
    )
    add = parser.add_argument
    add("model", help="hub id, catalogue name, checkpoint folder or PEFT LoRA folder")
    add("-o", "--output", type=Path, help="the bundle's folder (default: in the model store)")
    precision = parser.add_mutually_exclusive_group()
    precision.add_argument("--int8", action="store_true", help="8-bit weights (the default)")
    precision.add_argument("--float32", action="store_true", help="the weights as they are")
    add("--engine", choices=[*ENGINES, "all"], default="onnx")
    add("--sample", type=Path, metavar="FILE", help="source text to check on, a sentence a line")
    add("--from", dest="source", metavar="CODE", help="keep, or name, this source language")
    add("--to", dest="target", metavar="CODE", help="keep, or name, this target language")
    add("--prompt", help="T5 only: the text before each sentence, for the pair --from and --to")
    return console.run(parser, _export, argv)


def _export(options: argparse.Namespace) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with needs_extra("export"):
        from edgemt_export.checkpoints.routes import Pair
        from edgemt_export.export import export
    engines = ENGINES if options.engine == "all" else [options.engine]
    if "ct2" in engines:
        with needs_extra("ct2"):  # Now, not after minutes of work.
            import ctranslate2  # noqa: F401
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up too.
    bundle = export(
        options.model,
        options.output,
        int8=not options.float32,
        engines=engines,
        pair=Pair(source=options.source, target=options.target, prompt=options.prompt),
        sample=options.sample,
    )
    pairs = describe(bundle.routes, most=8)
    print(f"{bundle.path}: {bundle.size_bytes / 1e6:.1f} MB, {pairs}, {bundle.manifest.licence}")
