"""Makes widths, spaces and punctuation uniform, as far as each language allows."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from edgemt.languages import primary
from edgemt_trainer.grouping.families import family_of

# Full-width punctuation and the ideographic space are correct in these.
_WIDE = {"ja", "wuu", "yue", "zh"}
_SPACE_BEFORE_MARKS = {"br", "fr"}
_FULL_WIDTH = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_WIDE_MARKS = {"。": ".", "、": ",", "\u3000": " "}


def _all_to(replacement: str, characters: Iterable[str]) -> dict[str, str]:
    return dict.fromkeys(characters, replacement)


# Joiners and the zero-width space stay: Persian, Sinhala and Khmer spell with them.
_EVERYWHERE = {
    **_all_to("", map(chr, [*range(0x20), 0x7F, 0xAD, 0xFEFF])),
    **_all_to(" ", "\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029"),
    **{wide: narrow for wide, narrow in _FULL_WIDTH.items() if narrow.isalnum()},
}
# Moses folds these in every language, which would cost German, French and Chinese their own.
_ENGLISH = {
    **_all_to('"', "“”„«»"),
    **_all_to("'", "‘’‚"),
    **_all_to(" ", "\xa0\u2009\u202f"),
    "–": "-",
    "—": " - ",
    "…": "...",
}


class Normalizer:
    def __init__(self, language: str) -> None:
        language = primary(language)
        # A code such as cn or jp names no known language, so its punctuation may be of any kind.
        may_be_wide = language in _WIDE or not family_of(language)
        self._table: Mapping[str, str] = {
            **_EVERYWHERE,
            **({} if may_be_wide else _FULL_WIDTH | _WIDE_MARKS),
            **(_ENGLISH if language == "en" else {}),
        }
        self._odd = re.compile(f"[{re.escape(''.join(self._table))}]")
        self._stray_space = _stray_space(language)

    def __call__(self, text: str) -> str:
        text = self._odd.sub(lambda found: self._table[found[0]], text)
        if "  " in text:
            text = " ".join(filter(None, text.split(" ")))
        return unicodedata.normalize("NFC", self._stray_space.sub("", text.strip()))


def _stray_space(language: str) -> re.Pattern[str]:
    """Spaces that a tokenizer leaves. Those of `x :-)` and `copy %s` are not among them."""
    closing = "," if language in _SPACE_BEFORE_MARKS else ",:;!?"
    places = [
        r"(?<=\( )(?=\w)",
        r"(?<=\w )(?=\))",
        r"(?<=\) )(?=\.$)",
        rf"(?<=[\w)] )(?=[{closing}](?: |$))",
    ]
    if language == "en":
        places.append(r"(?<=\d )(?=%(?!\w))")
    return re.compile(f" (?:{'|'.join(places)})")
