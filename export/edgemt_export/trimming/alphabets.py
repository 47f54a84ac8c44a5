"""Which pieces of text a set of languages can need."""

from collections.abc import Iterable
from dataclasses import dataclass

import langcodes
import regex
from langcodes.data_dicts import LIKELY_SUBTAGS

from edgemt import languages
from edgemt_export.errors import ExportError

# Digits, punctuation, symbols and combining marks. Names and stand-ins need ASCII in any language.
_EVERYWHERE = r"\p{Script=Common}\p{Script=Inherited}\p{Script=Unknown}a-zA-Z"
# ISO 15924 codes that are not Unicode scripts, or that stand for several.
_SCRIPTS = {
    "Hans": ("Hani",),
    "Hant": ("Hani",),
    "Jpan": ("Hani", "Hira", "Kana"),
    "Kore": ("Hani", "Hang"),
}
# Serbian has two, and NLLB's code for Santali names the wrong one.
_SECOND_SCRIPTS = {"sat": ("Olck",), "sr": ("Latn",)}
# The letters beyond ASCII in a language's own words. Half of a multilingual vocabulary is Latin, so
# the script alone says too little. A language that is not listed keeps all of its script.
_LATIN_LETTERS = {
    "cs": "áčďéěíňóřšťúůýž",
    "da": "åæéø",
    "de": "äöüß",
    "en": "",
    "es": "áéíñóúü",
    "et": "äõöšüž",
    "fi": "åäöšž",
    "fr": "àâæçèéêëîïôœùûüÿ",
    "hr": "čćđšž",
    "hu": "áéíóöőúüű",
    "id": "",
    "it": "àèéìíîòóùú",
    "lt": "ąčęėįšųūž",
    "lv": "āčēģīķļņšūž",
    "ms": "",
    "nl": "áàçèéêëíïóöúü",
    "no": "àåæèéêòóôø",
    "pl": "ąćęłńóśźż",
    "pt": "àáâãçéêíóôõúü",
    "ro": "ăâîșşțţ",
    "sv": "àåäéö",
    "sw": "",
    "tl": "ñ",
    "tr": "âçğıİîöşûü",
}
_OF_A_NAME = regex.compile(rf"(?! \p{{Ll}})[{_EVERYWHERE}À-ÿ]+")


@dataclass(frozen=True, slots=True)
class Alphabet:
    _pattern: regex.Pattern[str]

    @classmethod
    def of(cls, codes: Iterable[str]) -> "Alphabet":
        in_words, alone = _EVERYWHERE, r"\p{Latin}\p{Greek}"
        for code in codes:
            scripts = _scripts(code)
            letters = _LATIN_LETTERS.get(languages.primary(code))
            if letters is not None and scripts == ("Latn",):
                in_words += letters + letters.upper()
            else:
                in_words += "".join(rf"\p{{Script_Extensions={script}}}" for script in scripts)
        return cls(regex.compile(rf"[{in_words}]*| ?[{alone}]"))

    def covers(self, piece: str) -> bool:
        """Whether the piece is in the languages' own letters, or is one Latin or Greek letter."""
        return bool(self._pattern.fullmatch(piece))


def suits_names(piece: str) -> bool:
    """Whether it starts no lower-case word, and has only accents that names keep: Müller, José."""
    return bool(_OF_A_NAME.fullmatch(piece))


def _scripts(code: str) -> tuple[str, ...]:
    tag = langcodes.get(code) if langcodes.tag_is_valid(code) else langcodes.Language.make()
    # For a language that it does not know, langcodes would guess the script of English.
    script = (tag.maximize() if tag.language in LIKELY_SUBTAGS else tag).script or "none"
    scripts = _SCRIPTS.get(script, (script,))
    try:
        regex.compile(rf"\p{{Script={scripts[0]}}}")
    except regex.error:
        raise ExportError(
            f"edgemt does not know the script of {code}. Add it to the code, as in azb-Arab, "
            f"or export without --languages."
        ) from None
    return (*scripts, *_SECOND_SCRIPTS.get(languages.primary(code), ()))
