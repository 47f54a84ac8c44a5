"""Finds the source and the target among the labels of a header or the keys of a record."""

import re
from collections.abc import Sequence

from edgemt.formats.job import malformed
from edgemt.formats.languages import is_language, same_code

_MAX_COLUMNS = 500
_FILLER = re.compile(r"(?<![a-z])(?:phrase|segment|sentence|string|term|text|word)s?(?![a-z])")
_SIDES = (("source", "src", "original"), ("target", "tgt", "trg", "translation", "translated"))


def find_columns(
    labels: Sequence[str], source: str, target: str, name: object, line: int
) -> tuple[int, int] | None:
    found = []
    for code, side in zip((source, target), _SIDES, strict=True):
        fits = [_fit(label, code, side, source, target) for label in labels[:_MAX_COLUMNS]]
        best = max(fits, default=0)
        found.append([index for index, fit in enumerate(fits) if best and fit == best])
    sources, targets = found
    if not sources or not targets or sources == targets:
        return None
    for rivals in found:
        if len(rivals) > 1:
            both = " and ".join(repr(labels[index]) for index in rivals[:2])
            problem = f"{both} could both be meant. Give the exact language code, or rename one."
            raise malformed(name, line, problem)
    return sources[0], targets[0]


def _fit(label: str, code: str, side: tuple[str, ...], *languages: str) -> int:
    """The very code fits best, then another name of the language, then "source" or "target"."""
    if len(label) > 60:
        return 0
    label = re.sub(
        r"^(?:source|target|src|tgt)[ _:-]+(?=\w)(?!lang)", "", _FILLER.sub("", label.lower())
    )
    parts = [part.strip(" _-:.\t") for part in re.split(r"[][()]", label)]
    if any(same_code(part, code) for part in parts):
        return 3
    if any(is_language(part, code, *languages) for part in parts):
        return 2
    return int(parts[0] in side)
