"""Recovers letters that a model means to write but has no token for.

T5 has no Ä, Ö, À or œ, and writes its unknown token for each. Dropping that token damages the
word, and forbidding it derails the sentence, while the context nearly always tells the letter.
"""

from collections.abc import Sequence

import regex

from edgemt import languages
from edgemt.tokenizer import Tokenizer

_UNKNOWN = "\ufffd"
# By language, each letter with the context that calls for it. The first that fits wins.
_CONTEXTS = {
    "de": {
        "Ö": r"(?<!\p{L})\ufffd(?:ff|st(?:er|l|r)|l(?!t)|k|d|rt|re|s(?!t)|hr|z)",
        "Ä": r"(?<!\p{L})\ufffd\p{Ll}",
    },
    "fr": {
        "œ": r"(?<!^)\ufffd(?:u|il)",
        "Œ": r"\ufffd(?:u|il)",
        "ë": r"(?<=[ao])\ufffdl|(?<=gu)\ufffd(?!\p{L})",
        "ï": r"(?<=[aou])\ufffd",
        "Ç": r"(?<!\p{L})\ufffda",
        "Ê": r"(?<!\p{L})\ufffdt[er]",
        "Â": r"(?<!\p{L})\ufffd[gm]",
        "À": r"(?<!\S)\ufffd ",
    },
    "ro": {
        "Ă": r"(?<!\p{L})\ufffd(?:[sș]t|l)",
        "Ț": r"(?<!\p{L})\ufffd(?:ar|ăr|i[-enpț]|es|el|inu)",
        "Ș": r"(?<!\p{L})\ufffd\p{Ll}",
    },
}


class Speller:
    def __init__(self, tokenizer: Tokenizer, language: str) -> None:
        self._tokenizer = tokenizer
        contexts = _CONTEXTS.get(languages.primary(language), {})
        self._contexts = {
            letter: context
            for letter, context in contexts.items()
            if not tokenizer.can_write(letter)
        }

    @property
    def can_recover(self) -> bool:
        return bool(self._contexts)

    def spell(self, ids: Sequence[int]) -> tuple[list[bytes], bool]:
        """The bytes of each token, and whether every unknown one was recovered."""
        spelt, unknown = self._tokenizer.spell(ids), self._tokenizer.conventions.unknown
        places = [index for index, token in enumerate(ids) if token == unknown]
        for index in places:
            before = b"".join(spelt[:index]).decode(errors="ignore").lstrip()
            text = before + _UNKNOWN + b"".join(spelt[index + 1 :]).decode(errors="ignore")
            fitting = (
                letter
                for letter, context in self._contexts.items()
                if regex.match(context, text, pos=len(before))
            )
            spelt[index] = next(fitting, "").encode()
        return spelt, all(spelt[index] for index in places)
