"""Character classes that the text modules share, for the `regex` package."""

import regex

# Scripts that are written without spaces between words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
# A character of a word that spaces would bound.
SPACED_WORD = rf"[^\W{UNSPACED}]"
# A word; one character, where the script has no spaces; or a mark.
TOKEN = regex.compile(rf"{SPACED_WORD}+|[^\s]\p{{M}}*")
LETTER = regex.compile(r"\p{L}")
