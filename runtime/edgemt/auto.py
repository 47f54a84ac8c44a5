"""Translates texts whose languages are not known."""

from collections.abc import Callable, Sequence

from edgemt import languages
from edgemt.text.detect import detect
from edgemt.translation import Translation


def translate_detecting(
    texts: Sequence[str],
    sources: Sequence[str],
    target: str,
    translate: Callable[[list[str], str], list[Translation]],
) -> list[Translation]:
    """Calls `translate(texts, source)` once for each language that it finds."""
    groups: dict[str, list[int]] = {}
    for index, text in enumerate(texts):
        groups.setdefault(detect(text, [*sources, target]), []).append(index)
    found: dict[int, Translation] = {}
    for source, indices in groups.items():
        group = [texts[index] for index in indices]
        if languages.match(target, [source]):
            results = [_unchanged(text, source, target) for text in group]
        else:
            results = translate(group, source)
        found.update(zip(indices, results, strict=True))
    return [found[index] for index in range(len(texts))]


def _unchanged(text: str, source: str, target: str) -> Translation:
    note = f"This already seems to be {target}, and was left as it is."
    return Translation(
        text=text, warnings=[note], confidence=1, source=source, target=target, output_tokens=0
    )
