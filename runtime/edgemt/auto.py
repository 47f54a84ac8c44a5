"""Translates texts that are in several languages."""

from collections.abc import Callable, Sequence

from edgemt import languages
from edgemt.translation import Translation


def translate_each(
    texts: Sequence[str],
    sources: Sequence[str],
    target: str,
    translate: Callable[[list[str], str], list[Translation]],
) -> list[Translation]:
    """Calls `translate(texts, source)` once for each of the texts' `sources`."""
    groups: dict[str, list[int]] = {}
    for index, source in enumerate(sources):
        groups.setdefault(source, []).append(index)
    found: dict[int, Translation] = {}
    for source, indices in groups.items():
        group = [texts[index] for index in indices]
        if languages.match(target, [source]):
            results = [unchanged(text, source, target) for text in group]
        else:
            results = translate(group, source)
        found.update(zip(indices, results, strict=True))
    return [found[index] for index in range(len(texts))]


def unchanged(text: str, source: str, target: str) -> Translation:
    note = f"This already seems to be {target}, and was left as it is."
    return Translation(
        text=text, warnings=[note], confidence=1, source=source, target=target, output_tokens=0
    )
