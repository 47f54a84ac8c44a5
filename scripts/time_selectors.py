"""Times the indexing of a large memory, and each selector's choice of five examples.

python scripts/time_selectors.py models/smollm2 QUERIES.en MEMORY.en[.gz] ...
"""

import argparse
import gzip
import statistics
import time
from pathlib import Path

from edgemt.bundle import Bundle
from edgemt.loading import Model
from edgemt.pool import Pool
from edgemt.prompting.document import Document
from edgemt.prompting.library import Library
from edgemt.prompting.options import MEMORY_SELECTORS
from edgemt.prompting.selectors import BY_NAME, Query


def lines(path: Path) -> list[str]:
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("sources", type=Path, nargs="+")
    parser.add_argument("--pairs", type=int, default=100_000)
    arguments = parser.parse_args()
    model = Model.of_bundle(Bundle.open(arguments.bundle), None, 1, Pool())
    model.load()
    sources = dict.fromkeys(line for path in arguments.sources for line in lines(path))
    library = Library((source, "-") for source in list(sources)[: arguments.pairs])
    print(f"{len(library.examples):,} pairs; CPU time")
    for name in MEMORY_SELECTORS:
        seconds = []
        for text in lines(arguments.queries)[:101]:
            query = Query(
                text=text,
                most=5,
                languages=("en", "de"),
                library=library,
                document=Document(),
                model=model,
            )
            started = time.process_time()
            BY_NAME[name](query)
            seconds.append(time.process_time() - started)
        first, *later = seconds
        print(f"{name}: first {first:.1f} s, then {1000 * statistics.mean(later):.1f} ms each")


if __name__ == "__main__":
    main()
