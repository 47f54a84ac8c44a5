"""The Translator's languages, spelt as LibreTranslate's clients spell them."""

from collections.abc import Sequence
from dataclasses import dataclass

from edgemt import languages
from edgemt.errors import LanguageError
from edgemt.formats.languages import locale_of
from edgemt.text.detect import ranking
from edgemt.translator import AUTO, Translator

_SHORT_CODES = {"zh": "zh-Hans", "zt": "zh-Hant", "pb": "pt-BR"}
_MAX_CODE_CHARACTERS = 35
_MAX_GUESSES = 3


@dataclass(frozen=True, slots=True)
class Guess:
    language: str
    confidence: float  # From 0 to 100.


class Directory:
    def __init__(self, translator: Translator) -> None:
        pairs = translator.pairs()
        from_any = pairs.get(languages.ANY, [])
        sources = [code for code in pairs if code != languages.ANY]
        self._codes = list(dict.fromkeys(sources + sorted(set().union(*pairs.values()))))
        self._sources = sources or ["en"]
        self.targets = {
            long_code(code): sorted({long_code(into) for into in pairs.get(code, from_any)})
            for code in self._codes
        }
        self.names = {code: _english_name(code) for code in self.targets}

    def has(self, code: str) -> bool:
        return languages.match(code, self._codes) is not None

    def guesses(self, text: str) -> list[Guess]:
        """The likeliest languages first."""
        best, *others = _ranked(text, self._codes) or [Guess("en", 0.0)]
        return [best, *(guess for guess in others if guess.confidence >= 1)]

    def source_of(self, text: str, target: str) -> Guess:
        """Favours what the library does. A language that is only written could not be served."""
        ranked = _ranked(text, [*self._sources, target])
        return ranked[0] if ranked else Guess(long_code(self._sources[0]), 0.0)

    def default_pair(self) -> tuple[str, str]:
        """What a page should offer first."""
        sources = [code for code, into in self.targets.items() if into]
        targets = self.targets[sources[0]]
        if len(sources) == 1:
            return sources[0], targets[0]
        return AUTO, "en" if any("en" in into for into in self.targets.values()) else targets[0]


def _ranked(text: str, favoured: Sequence[str]) -> list[Guess]:
    ranked = ranking(text, favoured)[:_MAX_GUESSES]
    return [Guess(long_code(code), round(100 * float(share), 1)) for code, share in ranked]


def long_code(code: str) -> str:
    if len(code) > _MAX_CODE_CHARACTERS:
        raise LanguageError("That is too long for a language code. /languages lists them.")
    return AUTO if code.lower() == AUTO else _SHORT_CODES.get(code.lower(), code)


def short_code(code: str) -> str:
    return next((short for short, long in _SHORT_CODES.items() if long == code), code)


def _english_name(code: str) -> str:
    locale = locale_of(code)
    if locale is None:
        return code
    return (locale.english_name if "-" in code else locale.get_language_name("en")) or code
