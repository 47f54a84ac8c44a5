"""edgemt translate"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from edgemt import console
from edgemt.documents import FileJob, open_output, refuse_overwriting
from edgemt.errors import InputError
from edgemt.flags import add_translator_flags, open_translator, prompting_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", nargs="*", help="each gives one line; without any, -i or standard input is read")
    add("--from", dest="source", metavar="CODE", help="a BCP 47 code, or auto")
    add("--to", dest="target", metavar="CODE")
    add("-i", "--input", type=Path, metavar="FILE", help="its suffix names its format")
    add("-o", "--output", type=Path, metavar="FILE", help="appears whole or not at all")
    add_translator_flags(parser)
    add("--beam", type=console.positive, default=1, metavar="N", help="default: 1, greedy")
    add("--json", action="store_true", help="a JSON object a line, with warnings and confidence")
    add("--raw", action="store_true", help="the bare model: no splitting, protection or retries")


def run(arguments: argparse.Namespace) -> None:
    path, output = arguments.input, arguments.output
    if arguments.text and path:
        raise InputError("Give text or -i FILE, not both.")
    job = FileJob(
        open_translator(arguments),
        arguments.source,
        arguments.target,
        # Given to the calls too, which refuse it if a dedicated model has their pair.
        options={"beam": arguments.beam, "prompting": prompting_of(arguments)},
        raw=arguments.raw,
        as_json=arguments.json,
        warn=lambda warning: console.note(f"warning: {warning}"),
    )
    refuse_overwriting(output, arguments.glossary, arguments.memory)
    if arguments.text:
        _translate_texts(job, arguments.text, output)
        return
    # A bar would get in the way of someone who types, or who reads the results as they come.
    is_watched = (output or not sys.stdout.isatty()) and sys.stderr.isatty()
    with _progress(is_watched and (path or not sys.stdin.isatty())) as job.progress:
        job.run(path, output)


def _translate_texts(job: FileJob, texts: Sequence[str], output: Path | None) -> None:
    results = job.translate(texts, job.source)
    with open_output(output) as sink:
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
