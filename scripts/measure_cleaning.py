"""Measures `edgemt-train clean`. Options that are not listed here go to that command.

quality  plants noise in a clean corpus, and counts what is removed and what is kept:
    python scripts/measure_cleaning.py quality PREFIX --from en --to de --foreign test.fr
speed    makes a large corpus of distinct pairs from a small one, and times cleaning it:
    python scripts/measure_cleaning.py speed PREFIX --from en --to de --foreign test.fr \
        --pairs 1000000 --skip similarity
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from edgemt.console import table
from edgemt.files import read_lines
from edgemt.formats.pairs import Pair
from edgemt.languages import is_unspaced
from edgemt_trainer.corpora.read import read_corpus

NOISE = ("misaligned", "shifted", "wrong language", "copied", "cut short")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("what", choices=["quality", "speed"])
    add("corpus", help="clean pairs")
    add("--from", dest="source", required=True)
    add("--to", dest="target", required=True)
    add("--foreign", type=Path, required=True, help="text in a third language")
    add("--pairs", type=int, help="the size of the noisy corpus (default: as the clean one)")
    add("--noise", type=float, default=0.08, help="the share of each kind")
    options, flags = parser.parse_known_args()
    pairs = list(dict.fromkeys(read_corpus(options.corpus, options.source, options.target).pairs))
    source = pairs if options.what == "quality" else variations(pairs)
    rows = itertools.islice(source, options.pairs or len(pairs))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        kinds = write(planted(rows, pairs, options), folder, options)
        run(folder, options, flags)
        lines = read_lines(folder / "clean.rejects.tsv")[1:]
    removed = Counter(kinds[int(line.partition("\t")[0]) - 1] for line in lines)
    sizes = Counter(kinds)
    shares = [[k, f"{sizes[k]:,}", f"{removed[k] / sizes[k]:.1%} removed"] for k in sorted(sizes)]
    print(table(shares))


def variations(pairs: Sequence[Pair]) -> Iterator[Pair]:
    """A number on both sides makes each repeat a new pair, which meets every filter."""
    for number, (source, target) in enumerate(itertools.cycle(pairs)):
        yield f"{number}: {source}", f"{number}: {target}"


def planted(
    rows: Iterable[Pair], pairs: Sequence[Pair], options: argparse.Namespace
) -> Iterator[tuple[str, Pair]]:
    """Spoils either side. A shifted one is the line before; one cut short keeps 30 to 70%."""
    chance, foreign = random.Random(1), read_lines(options.foreign)
    weights = [options.noise] * len(NOISE) + [1 - len(NOISE) * options.noise]
    for previous, pair in itertools.pairwise(itertools.chain(pairs[-1:], rows)):
        [kind], side = chance.choices([*NOISE, "clean"], weights), chance.randrange(2)
        space = "" if is_unspaced((options.source, options.target)[side]) else " "
        words = pair[side].split() if space else list(pair[side])
        text = {
            "clean": pair[side],
            "misaligned": chance.choice(pairs)[side],
            "shifted": previous[side],
            "wrong language": chance.choice(foreign),
            "copied": pair[1 - side],
            "cut short": space.join(words[: max(1, int(len(words) * chance.uniform(0.3, 0.7)))]),
        }[kind]
        yield kind, (pair[0], text) if side else (text, pair[1])


def write(rows: Iterable[tuple[str, Pair]], folder: Path, options: argparse.Namespace) -> list[str]:
    kinds = []
    with (
        (folder / f"noisy.{options.source}").open("w", encoding="utf-8") as sources,
        (folder / f"noisy.{options.target}").open("w", encoding="utf-8") as targets,
    ):
        for kind, (source, target) in rows:
            kinds.append(kind)
            print(source, file=sources)
            print(target, file=targets)
    return kinds


def run(folder: Path, options: argparse.Namespace, flags: Sequence[str]) -> None:
    command = [sys.executable, "-m", "edgemt_trainer", "clean", *flags]
    command += ["--from", options.source, "--to", options.target]
    command += ["--train", str(folder / "noisy"), "-o", str(folder / "clean")]
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        sys.exit(1)
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(
        f"\n{time.perf_counter() - began:.1f} s, of which {usage.ru_utime + usage.ru_stime:.1f} s "
        f"on the processor; peak memory {peak_mb:.0f} MB\n"
    )


if __name__ == "__main__":
    main()
