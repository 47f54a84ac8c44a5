"""The ids of a prompt. Translating and training both take them from here."""

from collections.abc import Sequence
from dataclasses import replace

import regex

from edgemt.causal_tokenizer import CausalTokenizer
from edgemt.engines.base import Request, Search
from edgemt.errors import InputError
from edgemt.formats.languages import locale_of
from edgemt.prompting.document import Example
from edgemt.prompting.options import INSTRUCTION, TEMPLATE
from edgemt.tokenizer import Tokenizer

_INSTRUCTION = "Translate from {} to {}. Give only the translation."
_BREAKS = regex.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_LATIN = regex.compile(r"\p{Latin}")
# Output tokens allowed for each of the source's. Many models spell other scripts byte by byte.
_LATIN_GROWTH, _OTHER_GROWTH, _SPARE_TOKENS = 4, 10, 16


class Prompter:
    """Each source follows its language's tag, such as `[en]`, and so does each translation.

    The plain template gives each a line, and the chat template a message. The default is the chat
    template, where the model has one.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        source: str,
        target: str,
        template: str | None = None,
        instruction: bool = INSTRUCTION,
    ) -> None:
        assert isinstance(tokenizer, CausalTokenizer)
        self._tokenizer, self._encode = tokenizer, tokenizer.encode
        self._context = tokenizer.conventions.max_source_tokens
        self._growth = _LATIN_GROWTH if _is_latin(target) else _OTHER_GROWTH
        # What text may not hold, as the model would take it for the start of a slot.
        self.tags = regex.compile(r"\[\s*(\L<codes>)\s*\]", regex.I, codes=[source, target])
        self.tag = tuple(self._encode(f"[{target}]"))
        self._source_tag = self._encode(f"[{source}]")
        self._chat = tokenizer.causal.chat if template != "plain" else None
        if template == "chat" and not self._chat:
            raise InputError("This model has no chat template. Use the template 'plain'.")
        self.template = "chat" if self._chat else TEMPLATE
        gap = self._chat.to_assistant if self._chat else ()
        self._to_answer = [*gap, *tokenizer.causal.marked(self.tag)]
        task = _INSTRUCTION.format(_name(source), _name(target)) if instruction else ""
        self._opening = self._open(task)

    @property
    def max_source_tokens(self) -> int:
        """The longest source that surely leaves room for its translation."""
        return max((self._context - len(self.prompt(""))) // 3, 1)

    def prompt(self, text: str, examples: Sequence[Example] = (), room: int = 0) -> tuple[int, ...]:
        """Drops examples, the oldest first, until the context has `room` for the output."""
        question = self._question(text)
        room += len(self._opening) + len(question)
        shown: list[int] = []
        for source, target in reversed(examples):
            pair = [*self._question(source), *self._slot(target)]
            pair += self._chat.to_user if self._chat else ()
            if len(pair) + len(shown) + room > self._context:
                break
            shown = pair + shown
        return *self._opening, *shown, *question

    def answer(self, translation: str) -> tuple[int, ...]:
        """What should follow a prompt, up to the token that ends it."""
        return *self._slot(translation), *(self._chat.to_user[:1] if self._chat else ())

    def request(self, text: str, examples: Sequence[Example] = ()) -> Request:
        tokens, left = len(self._slot(text)), self._context - len(self.prompt(text))
        if left < tokens:
            raise InputError(
                f"A text of {tokens} tokens leaves no room for its translation in the model's "
                f"{self._context}. Without raw, edgemt splits it."
            )
        limit = min(self._growth * tokens + _SPARE_TOKENS, left)
        return Request(source=(), prefix=self.prompt(text, examples, limit), max_tokens=limit)

    def ending(self, search: Search) -> Search:
        """Stops at the end of the line or message, before the model makes up another pair."""
        banned = self._tokenizer.conventions.banned
        return replace(search, ends=self._tokenizer.line_ends, banned=banned)

    def source_places(self, text: str) -> tuple[slice, list[int]]:
        """Where the tokens of `text` are in its prompt, and where each ends in `text`."""
        ends = [end - 1 for _, end in self._tokenizer.offsets(self._line(text))]
        after = len(self._to_answer)
        return slice(-after - len(ends), -after), ends

    def _open(self, task: str) -> list[int]:
        chat = self._chat
        if task and chat and chat.before_system is not None and chat.after_system is not None:
            return [*chat.before_system, *self._encode(task), *chat.after_system]
        opening = chat.opening if chat else self._tokenizer.causal.opening
        return [*opening, *(self._encode(f"{task}\n") if task else ())]

    def _question(self, text: str) -> list[int]:
        return [*self._source_tag, *self._slot(text), *self._to_answer]

    def _slot(self, text: str) -> list[int]:
        """The tokenizer sees to it that text never becomes a control token."""
        return self._encode(self._line(text))

    def _line(self, text: str) -> str:
        text = self.tags.sub(r"(\1)", _BREAKS.sub(" ", text)).strip()
        return f" {text}" if self._chat else f" {text}\n"


def first_line(output: str) -> str:
    """The token that ends an output may hold text on both sides of its line break."""
    return output.partition("\n")[0].partition("\r")[0]


def _name(code: str) -> str:
    locale = locale_of(code)
    return (locale and locale.english_name) or code


def _is_latin(code: str) -> bool:
    locale = locale_of(code)
    return bool(locale and _LATIN.match(locale.language_name or ""))
