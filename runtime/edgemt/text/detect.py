"""Language identification, for all of edgemt. Its model loads on first use."""

import functools
import threading
from collections.abc import Sequence

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from edgemt import languages
from edgemt.text.scripts import LETTER
from edgemt.text.spans import find_spans

_SAMPLE_CHARACTERS = 5000
# A few words say little, so a language that the caller expects starts this many times ahead.
_HEAD_START = 30
_loading = threading.Lock()


def probabilities(text: str) -> list[tuple[str, float]]:
    """Every language that the identifier knows, the likeliest first."""
    return list(identifier().rank(text[:_SAMPLE_CHARACTERS]))


def detect(text: str, expected: Sequence[str]) -> str:
    """The text's language. Where the text does not tell, it is the first of `expected`."""
    if ranked := ranking(text, expected):
        return ranked[0][0]
    return _known(expected)[0]


def ranking(text: str, expected: Sequence[str]) -> list[tuple[str, float]]:
    """Like `probabilities`, with `expected` favoured. Empty for a text without words."""
    text = text[:_SAMPLE_CHARACTERS]
    for span in find_spans(text):
        text = text.replace(span.output, " ", 1)
    if not LETTER.search(text):
        return []
    favoured = {languages.primary(code) for code in _known(expected)}
    odds = {
        code: share * (_HEAD_START if code in favoured else 1)
        for code, share in probabilities(text)
    }
    total = sum(odds.values())
    return sorted(((code, odd / total) for code, odd in odds.items()), key=lambda pair: -pair[1])


def _known(expected: Sequence[str]) -> list[str]:
    return [code for code in expected if code != languages.ANY] or ["en"]


def identifier() -> LanguageIdentifier:
    """The model itself, for callers that score many texts at once."""
    with _loading:  # Or each thread that asks meanwhile would load a copy.
        return _load()


@functools.cache
def _load() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def unload() -> None:
    """Frees the identifier's model, about 100 MB, until it is needed again."""
    _load.cache_clear()
