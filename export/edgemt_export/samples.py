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

Texts = Sequence[Sequence[str]]


@dataclass(frozen=True, slots=True)
class Sample:
    direction: Direction
    text: str


def read_texts(files: Path | Sequence[Path] | None) -> list[list[str]]:
    """The sentences of each sample file."""
    texts = []
    for file in [files] if isinstance(files, Path) else files or ():
        texts.append([line.strip() for line in read_lines(file) if line.strip()])
        if not texts[-1]:
            raise ExportError(f"The sample {file} has no text. Give one sentence on each line.")
    return texts


def choose_samples(
    routes: Sequence[Route], texts: Texts | None, most: int | None = None
) -> list[Sample]:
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

    own_sources = [code for code in own_sources if directions(code)] or own_sources
    sources = [code for code in built_in if directions(code)]
    given: dict[str, list[str]] = {}
    texts = texts or ()
    # Of several files, some may be there only for the vocabulary of a target language.
    written = own_targets if len(texts) > 1 else []
    for lines in texts:
        spread = _spread(lines, most or _MAX_USER_SENTENCES)
        if code := _language_of(spread, [*sources, *own_sources], written):
            given.setdefault(code, []).extend(spread)
    chosen = given or {code: built_in[code] for code in sources}
    if not chosen:
        if not most:
            note(
                f"No sample text is built in for {own_sources[0]}, so the check uses English. "
                f"For a truer one, give --sample FILE."
            )
        chosen = {own_sources[0]: built_in["en"]}

    by_source = [
        [Sample(*pair) for pair in zip(cycle(directions(code)), lines, strict=False)]
        for code, lines in chosen.items()
    ]
    mixed = [sample for row in zip_longest(*by_source) for sample in row if sample]
    return mixed[: most or (_MAX_USER_SENTENCES if given else _MAX_SENTENCES)]


def _spread(lines: Sequence[str], count: int) -> Sequence[str]:
    return lines[:: max(1, len(lines) // count)]


def _language_of(
    lines: Sequence[str], sources: Sequence[str], targets: Sequence[str]
) -> str | None:
    """The source language that the lines are in. None if the model only writes that language."""
    if len({*sources, *targets}) == 1:
        return sources[0]
    from edgemt.text.detect import detect

    code = detect("\n".join(lines), [*sources, *targets])
    fallback = None if languages.match(code, targets) else sources[0]
    return languages.match(code, sources) or fallback
