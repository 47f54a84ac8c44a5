"""Between Devanagari and its sister scripts, which Unicode lays out in the same order."""

import unicodedata
from collections.abc import Collection, Iterator

# Where each script's block starts, by its ISO 15924 code.
BLOCKS = {
    "Deva": 0x900,
    "Beng": 0x980,
    "Guru": 0xA00,
    "Gujr": 0xA80,
    "Orya": 0xB00,
    "Taml": 0xB80,
    "Telu": 0xC00,
    "Knda": 0xC80,
    "Mlym": 0xD00,
}
VISARGA = 0x03
_BLOCK_SIZE = 0x80
# The two dandas serve all scripts. From 0x70 on, each block has letters of its own.
_SHARED_PLACES = [place for place in range(0x70) if place not in (0x64, 0x65)]
# For a script that lacks a letter, the one that stands in for it. Tamil lacks the most.
_NEAREST = {
    lacking: nearest
    for nearest, letters in {
        "क": "खगघ",
        "च": "छझ",
        "ट": "ठडढ",
        "त": "थदध",
        "प": "फबभ",
        "ब": "व",
        "न": "\u0929",
        "र": "\u0931",
        "ल": "ळ\u0934",
        "श": "ष",
        "ए": "ऍऎ",
        "ओ": "ऑऒ",
        "\u0947": "\u0945\u0946",
        "\u094b": "\u0949\u094a",
    }.items()
    for lacking in letters
}
# An English vocabulary holds a few stray Devanagari pieces; an Indic one is mostly made of them.
_MIN_INDIC_SHARE = 0.2


def is_indic(pieces: Collection[str]) -> bool:
    devanagari = sum("\u0900" <= piece[-1:] <= "\u097f" for piece in pieces)
    return devanagari > _MIN_INDIC_SHARE * len(pieces)


def block_pattern(script: str) -> str:
    return f"[{chr(BLOCKS[script])}-{chr(BLOCKS[script] + _BLOCK_SIZE - 1)}]"


def to_devanagari(script: str) -> dict[str, str]:
    return {own: devanagari for devanagari, own in _counterparts(script)}


def from_devanagari(script: str) -> dict[str, str]:
    """A letter with no counterpart and no stand-in stays, rather than become an unassigned code."""
    exact = dict(_counterparts(script))
    return {letter: exact[near] for letter, near in _NEAREST.items() if near in exact} | exact


def ascii_digits() -> dict[str, str]:
    # After the blocks: Arabic, Persian, Ol Chiki and Meitei.
    zeros = [*(start + 0x66 for start in BLOCKS.values()), 0x660, 0x6F0, 0x1C50, 0xABF0]
    return {chr(zero + digit): str(digit) for zero in zeros for digit in range(10)}


def normal_forms(script: str) -> Iterator[tuple[str, str]]:
    """NFC as replacements. A vowel typed in two parts must be whole to find its counterpart."""
    for _, own in _counterparts(script):
        if parts := "".join(chr(int(part, 16)) for part in unicodedata.decomposition(own).split()):
            yield (parts, own) if unicodedata.is_normalized("NFC", own) else (own, parts)


def _counterparts(script: str) -> Iterator[tuple[str, str]]:
    for place in _SHARED_PLACES:
        if unicodedata.name(own := chr(BLOCKS[script] + place), ""):
            yield chr(BLOCKS["Deva"] + place), own
