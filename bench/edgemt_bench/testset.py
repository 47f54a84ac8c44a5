"""The sentences that every system translates."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from edgemt import languages
from edgemt.bundle import Bundle
from edgemt.checks import Checks
from edgemt.errors import InputError
from edgemt.files import read_lines

T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class TestSet:
    __test__ = False  # For pytest, which goes by the name.

    name: str
    source: str
    target: str
    sentences: Sequence[str]
    # Each of these is empty, or has an entry for every sentence.
    references: Sequence[str] = ()
    domains: Sequence[str] = ()
    # Neighbours with the same number are of one document.
    documents: Sequence[int] = ()
    # What the float32 model wrote when the bundle was exported.
    originals: Sequence[str] = ()

    @property
    def checksum(self) -> str:
        content = json.dumps([self.source, self.target, self.sentences, self.references])
        return hashlib.sha256(content.encode()).hexdigest()

    @property
    def filled_rows(self) -> list[int]:
        """No system is asked to translate a blank line."""
        return [row for row, sentence in enumerate(self.sentences) if sentence.strip()]

    @property
    def job(self) -> dict[str, Any]:
        """What a worker must know of it."""
        names = ("source", "target", "sentences", "references", "documents")
        return {name: getattr(self, name) for name in names}


def read_test_set(
    pair: tuple[str, str],
    sources: Sequence[Path],
    references: Sequence[Path],
    domains: Sequence[Path],
    limit: int | None,
    documents: Sequence[Path] = (),
) -> TestSet:
    """Takes the first `limit` lines of each file. Without labels, each file is a domain."""
    sides = [_read(path) for path in sources]
    for path, lines in zip(sources, sides, strict=True):
        if not any(lines[:limit]):
            raise InputError(f"{path} has no text. Give a file with one sentence on each line.")

    def beside(paths: Sequence[Path], option: str) -> list[str]:
        if paths and len(paths) != len(sources):
            raise InputError(f"Give one {option} file for each of the {len(sources)} sources.")
        joined = []
        for path, source, side in zip(paths, sources, sides, strict=False):
            if len(lines := _read(path, keep=len(side))) != len(side):
                raise InputError(
                    f"{source} has {len(side)} lines, but {path} has {len(lines)}. "
                    f"They must match line for line."
                )
            joined += lines[:limit]
        return joined

    names = [short_name(path) for path in sources]
    by_file = [name for name, side in zip(names, sides, strict=True) for _ in side[:limit]]
    labels = [label.strip() or "unlabelled" for label in beside(domains, "--domains")]
    ids = zip(by_file, beside(documents, "--documents"), strict=False)
    return TestSet(
        name=", ".join(names),
        source=pair[0],
        target=pair[1],
        sentences=[line for side in sides for line in side[:limit]],
        references=beside(references, "--reference"),
        domains=labels or (by_file if len(sources) > 1 else ()),
        documents=[number for number, (_, lines) in enumerate(groupby(ids)) for _ in lines],
    )


def check_sentences(
    bundle: Bundle, source: str | None, target: str | None, limit: int | None
) -> TestSet:
    """Those of the bundle's first pair that fits the languages given."""
    fitting = [
        check
        for check in Checks.load(bundle).sentences
        if languages.match(source or check.source, [check.source])
        and languages.match(target or check.target, [check.target])
    ]
    if not fitting:
        raise InputError(
            f"{bundle.path} has no check sentences from {source or 'any language'} to "
            f"{target or 'any language'}. Give sentences with --source FILE."
        )
    pair = fitting[0].source, fitting[0].target
    checks = [check for check in fitting if (check.source, check.target) == pair][:limit]
    return TestSet(
        name="the bundle's check sentences",
        source=pair[0],
        target=pair[1],
        sentences=[check.text for check in checks],
        originals=[check.translation for check in checks],
    )


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, evenly spaced."""
    count = min(count, len(items))
    return [items[step * len(items) // count] for step in range(count)]


def rows_by(labels: Sequence[str]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        groups.setdefault(label, []).append(row)
    return groups


def _read(path: Path, keep: int = 0) -> list[str]:
    """Leaves out the blank lines at the end, except among the first `keep`."""
    lines = [line.rstrip() for line in read_lines(path)]
    while len(lines) > keep and not lines[-1]:
        lines.pop()
    return lines


def short_name(path: Path) -> str:
    """Reports get passed around, so they hold only the end of a path."""
    return Path(*path.resolve().parts[-2:]).as_posix()
