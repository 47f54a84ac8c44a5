"""edgemt check"""

import argparse
from collections.abc import Iterator
from importlib.util import find_spec

from edgemt.bundle import Bundle
from edgemt.checks import Checks, gap
from edgemt.engines import ENGINES, open_engine
from edgemt.store import open_bundle


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle")
    parser.add_argument("--engine", choices=ENGINES, help="default: each one that is installed")


def run(arguments: argparse.Namespace) -> int:
    bundle = open_bundle(arguments.bundle)
    bundle.verify()
    print(f"checksums: ok ({len(bundle.manifest.checksums)} files)")
    checks = Checks.load(bundle)
    engines = [arguments.engine] if arguments.engine else list(bundle.manifest.engines)
    if len(engines) > 1 and not find_spec("ctranslate2"):
        print("ct2: not tried, as the ct2 extra is not installed")
        engines.remove("ct2")
    failed = False
    for engine in engines:
        for subject, found, details in _trials(bundle, engine, checks):
            passed = found <= checks.allowed_gap(engine)
            failed |= not passed
            print(f"{subject}: {'ok' if passed else 'FAILED on this processor'} ({details})")
    return int(failed)


def _trials(bundle: Bundle, name: str, checks: Checks) -> Iterator[tuple[str, float, str]]:
    """The engine, then each adapter: how far it strays, and that in words."""
    engine = open_engine(bundle, name, bundle.conventions, threads=1)
    found = gap(engine, checks.sentences)
    details = f"{found:.4f} nats a token from float32; {checks.gaps[name]:.4f} at export"
    yield name, found, f"{len(checks.sentences)} sentences, {details}"
    if engine.can_adapt and bundle.manifest.adapters:
        from edgemt.engines.onnx.adapter_checks import adapter_gaps

        for adapter, moved in adapter_gaps(engine, bundle, checks.sentences).items():
            yield f"adapter {adapter}", moved, f"{moved:.4f} nats a token from its export"
