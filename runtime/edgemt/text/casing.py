"""Models copy words in capitals as if they were names. This shows them ordinary case."""

from collections.abc import Callable

import regex

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*+(?![\d_])")
# Shorter words in capitals are mostly abbreviations.
_MIN_SHOUTED = 4


def is_shouted(words: str) -> bool:
    """Whether the whole text is in capitals, so that its translation should be."""
    return words.isupper() and sum(map(str.isupper, words)) >= _MIN_SHOUTED - 1


def is_title(words: str) -> bool:
    """Whether Every Longer Word Has A Capital, as in an English heading."""
    found = _WORD.findall(words)
    longer = [word for word in found if len(word) > 4 or word[0].isupper()]
    return (
        len(longer) >= 3
        and all(word[0].isupper() for word in longer)
        and len(longer) > len(found) / 2
    )


def calm(text: str, is_common: Callable[[str], bool], *, shouted: bool, titled: bool) -> str:
    """Lowers the words whose capitals only add emphasis."""

    def lowered(found: regex.Match[str]) -> str:
        word, lower = found[0], found[0].lower()
        if word == lower or word == "I":
            return word
        if shouted:
            is_name = len(word) > 1 and not is_common(lower) and is_common(word.capitalize())
            return word.capitalize() if is_name else lower
        if word.isupper():
            is_word = len(word) >= _MIN_SHOUTED or lower in (
                "not",
                "all",
                "and",
                "any",
                "now",
                "you",
            )
            return lower if is_word and is_common(lower) else word
        return lower if titled and word.istitle() and is_common(lower) else word

    return _WORD.sub(lowered, text)


def keep_capitals(output: str, source: str) -> str:
    """A lowered word that the model copied was a name after all, and gets its capitals back."""
    words = _WORD.findall(source)
    raised = {word.lower(): word for word in words[1:] if word.istitle()}
    raised |= {
        case(word): word for word in words if word.isupper() for case in (str.lower, str.title)
    }
    raised = {
        word: original
        for word, original in raised.items()
        if len(word) >= _MIN_SHOUTED and word not in words
    }
    return _WORD.sub(lambda word: raised.get(word[0], word[0]), output) if raised else output
