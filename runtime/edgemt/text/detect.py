"""Language identification, for all of edgemt. Its model loads on first use."""

import functools
from collections.abc import Sequence

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from edgemt import languages
from edgemt.text.scripts import LETTER
from edgemt.text.spans import find_spans

_SAMPLE_CHARACTERS = 5000
# A few words say little, so a language that the caller expects starts this many times ahead.
_HEAD_START = 30


def probabilities(text: str) -> list[tuple[str, float]]:
    """Every language that the identifier knows, the likeliest first."""
    return list(_identifier().rank(text[:_SAMPLE_CHARACTERS]))


def detect(text: str, expected: Sequence[str]) -> str:
    """The text's language. Where the text does not tell, it is the first of `expected`."""
    text = text[:_SAMPLE_CHARACTERS]
    for span in find_spans(text):
        text = text.replace(span.output, " ", 1)
    known = [code for code in expected if code != languages.ANY] or ["en"]
    if not LETTER.search(text):
        return known[0]
    favoured = {languages.primary(code) for code in known}
    odds = {
        code: share * (_HEAD_START if code in favoured else 1)
        for code, share in probabilities(text)
    }
    return max(odds, key=odds.__getitem__)


@functools.cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def unload() -> None:
    """Frees the identifier's model, about 100 MB, until it is needed again."""
    _identifier.cache_clear()
