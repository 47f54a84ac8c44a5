"""Keeps only some of a model's languages, and the vocabulary that they can need."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from edgemt import languages
from edgemt.console import note
from edgemt.routes import Marks, Route, describe
from edgemt.tokenizer import Tokenizer
from edgemt_export.errors import ExportError
from edgemt_export.reference import Reference
from edgemt_export.samples import Sample, Texts
from edgemt_export.trimming.alphabets import Alphabet
from edgemt_export.trimming.renumbering import renumbered_marks, trim
from edgemt_export.trimming.rows import needed_rows

_WARNING = "Warning: this model often writes tokens that were dropped. Add them with --sample FILE."


def narrow(tokenizer: Tokenizer, codes: Sequence[str]) -> Tokenizer:
    """Keeps the pairs among these languages. Without any, it keeps all."""
    if not codes:
        return tokenizer
    codes, own = _cleaned(codes), tokenizer.conventions.routes
    narrowed = [Route(_only(route.sources, codes), _only(route.targets, codes)) for route in own]
    routes = [
        route
        for route in narrowed
        if any(source != target for source in route.sources for target in route.targets)
    ]
    served = {code for route in routes for code in (*route.sources, *route.targets)}
    if idle := [code for code in codes if not languages.match(code, served)]:
        raise ExportError(
            f"--languages {','.join(codes)} leaves no pair with {', '.join(idle)}. "
            f"List both languages of each pair. The model has: {describe(own)}."
        )
    Alphabet.of(served)  # Refuses an unknown script now, not after minutes of work.
    fewer = copy.copy(tokenizer)
    fewer.conventions = replace(tokenizer.conventions, routes=routes)
    return fewer


def trim_checked(
    whole: Reference, tokenizer: Tokenizer, codes: Sequence[str], texts: Texts, scratch: Path
) -> tuple[Reference, Tokenizer]:
    """Trims a model whose tokenizer `narrow` gave, and says what that did to the check."""
    routes = tokenizer.conventions.routes
    served = [code for route in routes for code in (*route.sources, *route.targets)]
    if tokenizer.conventions.writings:  # IndicTrans2 has most of its languages in Devanagari.
        served.append("hi")
    lines = [*(line for lines in texts for line in lines), *(it.text for it in whole.samples)]
    rows = needed_rows(whole.model, tokenizer, Alphabet.of({*served, *_cleaned(codes)}), lines)
    model, trimmed = trim(whole.model, tokenizer, rows)
    samples = [
        Sample(replace(it.direction, marks=renumbered_marks(it.direction.marks, rows)), it.text)
        for it in whole.samples
    ]
    reference = Reference(model, trimmed, samples, scratch)
    pairs = zip(whole.sentences, reference.sentences, strict=True)
    same = sum(before.translation == after.translation for before, after in pairs)
    note(
        f"Vocabulary: kept {rows.target.sum()} of {len(rows.target)} tokens; "
        f"same translation for {same} of {len(samples)} sentences"
    )
    if same < len(samples) / 2:
        note(_WARNING)
    return reference, trimmed


def _cleaned(codes: Sequence[str]) -> list[str]:
    cleaned = [code.strip() for code in codes if code.strip()]
    if not cleaned:
        raise ExportError("--languages names no language. Give codes, as in --languages zh,en.")
    return cleaned


def _only(side: Mapping[str, Marks], codes: Sequence[str]) -> dict[str, Marks]:
    matched = filter(None, (languages.match(code, side) for code in codes))
    return {code: side.get(code) or side[languages.ANY] for code in matched}
