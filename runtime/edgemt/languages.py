"""Matches the BCP 47 code that a user gives to the codes that a model or file has."""

from collections.abc import Iterable

ANY = "*"  # A multilingual source side that needs no language code.

_SYNONYMS = {
    "fil": "tl",
    "in": "id",
    "iw": "he",
    "nb": "no",
    "zh-cn": "zh",
    "zh-hans": "zh",
    "zh-hk": "zh-hant",
    "zh-mo": "zh-hant",
    "zh-tw": "zh-hant",
}
_UNSPACED = {"bo", "ja", "km", "lo", "my", "th", "yue", "zh"}


def primary(code: str) -> str:
    """The language alone: `pt` for `pt-BR`."""
    return _canonical(code).partition("-")[0]


def is_unspaced(code: str) -> bool:
    """Whether the language is written without spaces between its words."""
    return primary(code) in _UNSPACED


def match(wanted: str, offered: Iterable[str]) -> str | None:
    """The offered code that serves `wanted`. A region may be dropped, a script never."""
    by_form = {_canonical(code): code for code in offered}
    form = _canonical(wanted)
    while form not in by_form:
        shorter, _, last = form.rpartition("-")
        if not shorter or len(last) == 4:
            return wanted if ANY in by_form else None
        form = _canonical(shorter)
    return by_form[form]


def _canonical(code: str) -> str:
    form = code.strip().lower().replace("_", "-")
    return _SYNONYMS.get(form, form)
