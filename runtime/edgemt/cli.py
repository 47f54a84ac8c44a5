"""The edgemt command."""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from edgemt import console
from edgemt.documents import FileJob, open_output, refuse_overwriting
from edgemt.engines import ENGINES, open_engine
from edgemt.errors import BundleError, InputError
from edgemt.routes import describe
from edgemt.store import open_bundle, store_path, stored_paths
from edgemt.translator import Translator


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="edgemt", description="Translates on this device.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    translate = commands.add_parser("translate", help="translate text, a file or standard input")
    translate.set_defaults(command=_translate)
    add = translate.add_argument
    add("text", nargs="*", help="each gives one line; without any, -i or standard input is read")
    add(
        "-m",
        "--model",
        action="append",
        help="a bundle; repeat it for a pivot (default: the store)",
    )
    add("--from", dest="source", metavar="CODE", help="a BCP 47 code, or auto")
    add("--to", dest="target", metavar="CODE")
    add("-i", "--input", type=Path, metavar="FILE", help="its suffix names its format")
    add("-o", "--output", type=Path, metavar="FILE", help="appears whole or not at all")
    add("--glossary", type=Path, metavar="FILE", help="terms to give as asked: CSV or TSV")
    add("--memory", type=Path, metavar="FILE", help="translations to reuse: TMX, TSV or PO")
    add("--adapter", metavar="NAME", help="one in the bundle, or base (default: the language's)")
    add("--beam", type=console.positive, default=1, metavar="N", help="default: 1, greedy")
    add("--threads", type=console.positive, metavar="N", help="default: the cores, up to 8")
    add("--engine", choices=ENGINES)
    add("--json", action="store_true", help="a JSON object a line, with warnings and confidence")
    add("--raw", action="store_true", help="the bare model: no splitting, protection or retries")

    models = commands.add_parser("models", help="list the store and the catalogue")
    models.set_defaults(command=_models)

    check = commands.add_parser("check", help="verify a bundle, and try it on this processor")
    check.set_defaults(command=_check)
    check.add_argument("bundle")
    check.add_argument("--engine", choices=ENGINES, help="default: each one that is installed")
    return console.run(parser, lambda options: options.command(options), argv)


def _translate(options: argparse.Namespace) -> None:
    if options.text and options.input:
        raise InputError("Give text or -i FILE, not both.")
    translator = Translator(
        options.model,
        engine=options.engine,
        adapter=options.adapter,
        threads=options.threads,
        glossary=options.glossary,
        memory=options.memory,
    )
    refuse_overwriting(options.output, options.glossary, options.memory)
    job = FileJob(
        translator,
        options.source,
        options.target,
        options={"beam": options.beam},
        raw=options.raw,
        as_json=options.json,
        warn=lambda warning: console.note(f"warning: {warning}"),
    )
    if not options.text:
        # A bar would get in the way of someone who types, or who reads the results as they come.
        is_watched = (options.output or not sys.stdout.isatty()) and sys.stderr.isatty()
        with _progress(is_watched and (options.input or not sys.stdin.isatty())) as job.progress:
            job.run(options.input, options.output)
        return
    results = translator.translate_batch(
        options.text, options.source, options.target, beam=options.beam, raw=options.raw
    )
    with open_output(options.output) as sink:
        for result in results:
            sink.write(f"{job.spell(result)}\n".encode())
            for warning in result.warnings:
                job.warn(warning)
        sink.flush()


@contextmanager
def _progress(shown: bool) -> Iterator[Callable[[int, int | None], None] | None]:
    if not shown:
        yield None
        return
    from tqdm import tqdm

    with tqdm(unit="", unit_scale=True, leave=False) as bar:

        def show(done: int, total: int | None) -> None:
            bar.total, bar.n = total, done
            bar.refresh()

        yield show


def _models(options: argparse.Namespace) -> None:
    from edgemt.catalog import entries

    rows = [["name", "languages", "licence", "MB", "engines"]]
    for path in stored_paths():
        try:
            bundle = open_bundle(path)
            pairs, manifest = describe(bundle.routes, most=6), bundle.manifest
        except BundleError as error:
            console.note(f"warning: {error}")
            continue
        engines = ", ".join(" ".join(engine) for engine in manifest.engines.items())
        rows.append([path.name, pairs, manifest.licence, f"{bundle.size_bytes / 1e6:.0f}", engines])
    print(f"In the store, {store_path()}:\n{console.table(rows) if rows[1:] else '(none)'}\n")

    rows = [["name", "languages", "licence", "MB", "run on real weights", "hub id"]]
    for entry in entries():
        tested = "yes" if entry.tested else "no"
        rows.append(
            [entry.name, entry.languages, entry.licence, str(entry.size_mb), tested, entry.hub_id]
        )
    print(f"To export, with edgemt-export NAME --int8:\n{console.table(rows)}")


def _check(options: argparse.Namespace) -> int:
    from importlib.util import find_spec

    from edgemt.checks import Checks, gap

    bundle = open_bundle(options.bundle)
    bundle.verify()
    print(f"checksums: ok ({len(bundle.manifest.checksums)} files)")
    checks, conventions = Checks.load(bundle), bundle.tokenizer().conventions
    names = [options.engine] if options.engine else list(bundle.manifest.engines)
    if len(names) > 1 and not find_spec("ctranslate2"):
        print("ct2: not tried, as the ct2 extra is not installed")
        names.remove("ct2")
    failed = False
    for name in names:
        found = gap(open_engine(bundle, name, conventions, threads=1), checks.sentences)
        passed = found <= checks.allowed_gap(name)
        failed |= not passed
        print(
            f"{name}: {'ok' if passed else 'FAILED on this processor'} ({len(checks.sentences)} "
            f"sentences, {found:.4f} nats a token from float32; {checks.gaps[name]:.4f} at export)"
        )
    return int(failed)
