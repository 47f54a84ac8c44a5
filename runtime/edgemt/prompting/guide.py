"""Leads one language model through one call: its options, and each sentence's examples."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from edgemt.models import Leg
from edgemt.prompting import options
from edgemt.prompting.document import Document, Example
from edgemt.prompting.library import Library
from edgemt.prompting.prompts import Prompter
from edgemt.prompting.selectors import BY_NAME, Query
from edgemt.tokenizer import Tokenizer

# Translates the turns of these indices with these examples. Gives "" for a doubtful result.
Translate = Callable[[dict[int, tuple[Example, ...]]], Sequence[str]]


@dataclass(frozen=True, slots=True)
class Turn:
    """A sentence, with the text that it is part of and its place there."""

    document: Document
    source: str
    text: str
    place: int = 0
    # From the memory, so that the model is not asked.
    known: str | None = None


class Guide:
    def __init__(
        self, leg: Leg, asked: options.Prompting, library: Library, document: Document | None
    ) -> None:
        self._leg, self._asked, self._library, self._document = leg, asked, library, document
        self.languages = leg.direction.source, leg.direction.target
        self._most = options.EXAMPLES if asked.examples is None else int(asked.examples)
        default = options.MEMORY_SELECTOR if library.examples else options.DOCUMENT_SELECTOR
        self._selector = asked.selector or default
        self.reads_back = self._most > 0 and self._selector in options.DOCUMENT_SELECTORS
        asked.require_memory(bool(library.examples))

    def prompter(self, tokenizer: Tokenizer) -> Prompter:
        """A soft prompt knows only the template that it was trained with, and no instruction."""
        template, instruction = self._asked.template, self._asked.instruction
        if trained := self._leg.model.templates.get(self._leg.adapter or ""):
            template, instruction = template or trained, bool(instruction)
        if instruction is None:
            instruction = options.INSTRUCTION
        return Prompter(tokenizer, *self.languages, template, instruction)

    def document(self) -> Document:
        """For one text. Unless the caller says otherwise, it sees no other."""
        return self._document or Document()

    def whole(self, text: str) -> Turn:
        return Turn(self.document(), text.strip(), text.strip())

    def lead(self, turns: Sequence[Turn], translate: Translate) -> None:
        for indices in self._rounds(turns):
            asked = {i: self._examples(turns[i]) for i in indices if turns[i].known is None}
            found = dict(zip(asked, translate(asked), strict=True))
            for index in indices:
                self.note(turns[index], found.get(index, ""))

    def note(self, turn: Turn, target: str = "") -> None:
        turn.document.note(self.languages, turn.source, turn.known or target, turn.text, turn.place)

    def _rounds(self, turns: Sequence[Turn]) -> list[Sequence[int]]:
        """What may be translated together: everything, or the next sentence of each document."""
        if not self.reads_back:
            return [range(len(turns))]
        queues = defaultdict(list)
        for index, turn in enumerate(turns):
            queues[turn.document].append(index)
        return [[i for i in heads if i is not None] for heads in zip_longest(*queues.values())]

    def _examples(self, turn: Turn) -> tuple[Example, ...]:
        if not self._most:
            return ()
        query = Query(
            text=turn.source,
            most=self._most,
            languages=self.languages,
            library=self._library,
            document=turn.document,
            model=self._leg.model,
        )
        turn.document.shown = tuple(BY_NAME[self._selector](query))
        return turn.document.shown
