"""Languages as files name them: by code in any spelling, or by name."""

import re
from functools import cache

from babel import Locale, UnknownLocaleError
from babel.core import get_global

_CODE = re.compile(r"[a-z]{2,3}(?:[-_](?:[a-z]{4}|[a-z]{2}|\d{3}))*(?:[.@].*)?", re.IGNORECASE)


def locale_of(code: str) -> Locale | None:
    """The Unicode CLDR data of a language, by its whole code or else by the first part."""
    for spelling in (code.replace("-", "_"), _subtags(code)[0]):
        try:
            return Locale.parse(spelling)
        except (UnknownLocaleError, ValueError):
            continue
    return None


def same_code(one: str, other: str) -> bool:
    return _subtags(one) == _subtags(other)


def is_language(label: str, code: str, *named_in: str) -> bool:
    """Whether `label` means the language `code`. Regions do not count, but scripts do.

    A name may be in English, in that language itself, or in the languages `named_in`.
    """
    if _CODE.fullmatch(label) and _language_and_script(label) == _language_and_script(code):
        return True
    return len(label) > 2 and any(
        _names(_language_and_script(code)[0], language) == label.casefold()
        for language in ("en", code, *named_in)
    )


def known_language(label: str) -> str | None:
    """The two-letter code of the language that `label` gives by code or by English name."""
    for code, name in Locale("en").languages.items():
        by_code = _CODE.fullmatch(label) and code == _subtags(label)[0]
        if len(code) == 2 and (by_code or name.casefold() == label.casefold()):
            return str(code)
    return None


def _subtags(code: str) -> list[str]:
    return re.split("[-_.@]", code.lower().replace("@latin", "-latn"))


@cache
def _names(language: str, named_in: str) -> str:
    locale = locale_of(named_in)
    return str(locale.languages.get(language, "")).casefold() if locale else ""


def _language_and_script(code: str) -> tuple[str, str]:
    language, *rest = _subtags(code)
    language = get_global("language_aliases").get(language, language).split("_")[0]
    if scripts := [subtag for subtag in rest if len(subtag) == 4]:
        return language, scripts[0]
    likely = get_global("likely_subtags")
    usual = likely.get("_".join([language, *map(str.upper, rest[:1])])) or likely.get(language)
    return language, usual.split("_")[1].lower() if usual else ""
