"""What one model can read, and what to do about the characters that it cannot."""

import unicodedata
from collections.abc import Iterator

import regex

from edgemt.text.scripts import SPACED_WORD, UNSPACED
from edgemt.text.spans import Kind, Span
from edgemt.tokenizer import Tokenizer

# Plain forms of punctuation, used only by a model that lacks the typographic one.
_PLAIN = {
    **dict.fromkeys("‘’‚‛′´", "'"),
    **dict.fromkeys("“”„‟«»″《》「」『』", '"'),
    **dict.fromkeys("‐‑‒–—―", "-"),
    "。": ". ",
    "、": ", ",
    "【": "[",
    "】": "]",
    "…": "...",
}
# Soft hyphens and zero-width spaces. A tokenizer would cut the word at them.
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff\u200e\u200f"), "")
_CHARACTER = regex.compile(r"[^ A-Za-z0-9.,\p{M}]\p{M}*|.\p{M}+", regex.DOTALL)
_WORD_END = regex.compile(rf"{SPACED_WORD}{{0,40}}")
_WORD_START = regex.compile(rf"{SPACED_WORD}{{0,40}}", regex.REVERSE)
_STANDS_ALONE = regex.compile(rf"[{UNSPACED}\p{{Co}}]")
# Tokenizers read ² as 2 and ™ as TM, and models drop or swap the rarer symbols.
_FRAGILE = regex.compile(
    r"(?!°)[\p{No}\p{So}\p{Co}\p{Cc}\p{Block=Mathematical_Alphanumeric_Symbols}]"
)
_MAX_VERDICTS, _MAX_CACHED_LENGTH = 20_000, 8


class Alphabet:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        plain = {ord(mark): form for mark, form in _PLAIN.items() if not self._reads(mark)}
        self._table = _INVISIBLE | plain
        # Not lru_cache, whose cycle would keep the tokenizer in memory after closing.
        self._verdicts: dict[str, bool] = {}

    def normalize(self, text: str) -> str:
        """The text as the model should see it, in training too."""
        return text.translate(self._table)

    def is_common(self, word: str) -> bool:
        """Whether the vocabulary holds the word whole, in this very case."""
        return len(self._tokenizer.encode(word)) == 1

    def foreign_spans(self, text: str) -> Iterator[Span]:
        """Each character that would not come through, with the word that it is part of."""
        end = 0
        for found in _CHARACTER.finditer(text):
            if found.start() >= end and self._is_foreign(found[0]):
                start, end = found.span()
                if not _STANDS_ALONE.match(found[0]):
                    before, after = _WORD_START.match(text, 0, start), _WORD_END.match(text, end)
                    assert before and after
                    start, end = before.start(), after.end()
                yield Span(start, end, text[start:end], Kind.HIDDEN)

    def _is_foreign(self, character: str) -> bool:
        if (verdict := self._verdicts.get(character)) is None:
            verdict = self._check(character)
            if len(self._verdicts) < _MAX_VERDICTS and len(character) <= _MAX_CACHED_LENGTH:
                self._verdicts[character] = verdict
        return verdict

    def _check(self, character: str) -> bool:
        read = self.normalize(character)
        if not read or read.isspace():
            return False
        if _FRAGILE.match(character) or not self._reads(read) or self._tokenizer.confuses(read):
            return True
        is_symbol = unicodedata.category(character[0]).startswith("S")
        return is_symbol and not self._tokenizer.can_write(unicodedata.normalize("NFKC", read))

    def _reads(self, text: str) -> bool:
        return self._tokenizer.conventions.source_unknown not in self._tokenizer.encode(text)
