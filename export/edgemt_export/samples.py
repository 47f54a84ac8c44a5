"""The text that an export checks itself on, and the pairs that it translates it in."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from itertools import cycle, zip_longest
from pathlib import Path

from edgemt import languages
from edgemt.console import note
from edgemt.files import read_lines
from edgemt.routes import Direction, Route, find_direction
from edgemt_export.errors import ExportError

_MAX_SENTENCES = 24
_MAX_USER_SENTENCES = 64


@dataclass(frozen=True, slots=True)
class Sample:
    direction: Direction
    text: str


def choose_samples(routes: Sequence[Route], file: Path | None) -> list[Sample]:
    """Spreads the sentences over the model's pairs, common languages first."""
    built_in = tomllib.loads(
        resources.files(__package__).joinpath("samples.toml").read_text("utf-8")
    )
    own_sources = sorted({code for route in routes for code in route.sources} - {languages.ANY})
    own_targets = sorted({code for route in routes for code in route.targets})

    def directions(source: str) -> list[Direction]:
        for targets in (built_in, own_targets):
            found = [find_direction(routes, source, code) for code in targets if code != source]
            if any(found):
                return list(filter(None, found))
        return []

    sources = [code for code in built_in if directions(code)]
    texts: dict[str, list[str]] = {code: built_in[code] for code in sources}
    if file:
        lines = [line.strip() for line in read_lines(file) if line.strip()]
        if not lines:
            raise ExportError(f"The sample {file} has no text. Give one sentence on each line.")
        spread = lines[:: max(1, len(lines) // _MAX_USER_SENTENCES)]
        texts = {_language_of(spread, [*sources, *own_sources]): spread}
    elif not sources:
        note(
            f"No sample text is built in for {own_sources[0]}, so the check uses English. "
            f"For a truer one, give --sample FILE."
        )
        texts = {own_sources[0]: built_in["en"]}

    by_source = [
        [Sample(*pair) for pair in zip(cycle(directions(code)), lines, strict=False)]
        for code, lines in texts.items()
    ]
    mixed = [sample for row in zip_longest(*by_source) for sample in row if sample]
    return mixed[: _MAX_USER_SENTENCES if file else _MAX_SENTENCES]


def _language_of(lines: Sequence[str], sources: Sequence[str]) -> str:
    if len(set(sources)) == 1:
        return sources[0]
    from edgemt.text.detect import detect

    return languages.match(detect("\n".join(lines), sources), sources) or sources[0]
