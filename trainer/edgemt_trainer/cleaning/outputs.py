"""The files that cleaning writes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edgemt.errors import InputError
from edgemt.files import replacing
from edgemt.formats.pairs import Pair
from edgemt_trainer.cleaning.options import Clean
from edgemt_trainer.corpora.read import corpus_files

REJECTS = "rejects.tsv"
REPORT = "report.json"


def path_of(options: Clean, suffix: str) -> Path:
    return Path(f"{options.output}.{suffix}")


def check_output(options: Clean) -> None:
    """Only what an earlier cleaning wrote may be replaced, and never while it is the input."""
    source, target = options.source, options.target
    if options.output.name in ("", ".."):
        raise InputError(f"-o {options.output} is a folder. Give a prefix, such as clean/train.")
    inputs = [path for name in options.train for path in corpus_files(name, source, target)]
    is_earlier_run = path_of(options, REJECTS).exists()
    for suffix in (source, target, REJECTS, REPORT):
        path = path_of(options, suffix)
        if any(_is_same(path, other) for other in inputs):
            raise InputError(f"{path} would take the place of the input. Give another -o.")
        if path.is_dir() or (path.exists() and not is_earlier_run):
            raise InputError(f"{path} exists, and is no result of cleaning. Give another -o.")


@contextmanager
def writing(options: Clean) -> Iterator[tuple[Callable[[Pair], None], Callable[..., None]]]:
    """Yields one function that keeps a pair, and one that writes the cells of a reject."""
    with ExitStack() as renames, ExitStack() as files:
        suffixes = options.source, options.target, REJECTS
        drafts = [renames.enter_context(replacing(path_of(options, s))) for s in suffixes]
        sources, targets, rejects = (
            files.enter_context(draft.open("w", encoding="utf-8", newline="\n")) for draft in drafts
        )

        def keep(pair: Pair) -> None:
            sources.write(f"{pair[0]}\n")
            targets.write(f"{pair[1]}\n")

        def reject(*cells: object) -> None:
            print(*(str(cell).replace("\t", " ") for cell in cells), sep="\t", file=rejects)

        reject("number", "reason", options.source, options.target)
        yield keep, reject


def _is_same(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()
