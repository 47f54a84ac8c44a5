"""A language model's work on segments. It differs in how the sentences are drafted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from edgemt.engines.base import Search
from edgemt.models import Leg
from edgemt.prompting.decoder import PromptedDecoder
from edgemt.prompting.document import Document, Example
from edgemt.prompting.examples import ExampleMasker
from edgemt.prompting.guide import Guide, Turn
from edgemt.text.attempts import Attempts, Draft
from edgemt.text.flat import Flat
from edgemt.text.glossary import Glossary
from edgemt.text.inline import render
from edgemt.text.memory import Memory
from edgemt.text.pipeline import Pipeline
from edgemt.text.plans import Plan
from edgemt.text.sentences import Sentence
from edgemt.text.spans import Kind, Span, combine


class PromptedPipeline(Pipeline):
    """Serves one call."""

    def __init__(
        self, leg: Leg, glossary: Glossary, memory: Memory, search: Search, guide: Guide
    ) -> None:
        super().__init__(leg, glossary, memory, search)
        self._guide, self._prompter = guide, guide.prompter(self._model.tokenizer)
        mask = ExampleMasker(self._spans, self._alphabet, guide.languages[0] == "en")
        decoder = PromptedDecoder(self._model, leg.direction, self._prompter, mask)
        self._attempts = Attempts(decoder, leg.direction)
        # By the identity of each flat text: its document, its spelling, its sentences' places.
        self._texts: dict[int, tuple[Document, str, Iterator[int]]] = {}

    def _drafted(self, sentences: Sequence[tuple[Flat, Sentence]]) -> list[Draft]:
        drafts = [self._recall(sentence) for _, sentence in sentences]

        def translate(examples: dict[int, tuple[Example, ...]]) -> list[str]:
            plans: list[Plan] = [
                replace(self._plan(*sentences[index]), examples=own)
                for index, own in examples.items()
            ]
            fresh = self._attempts.translate(plans)
            for index, draft in zip(examples, fresh, strict=True):
                drafts[index] = draft
            return ["" if draft.faults else draft.text for draft in fresh]

        turns = [self._turn(*own, known) for own, known in zip(sentences, drafts, strict=True)]
        self._guide.lead(turns, translate)
        return [draft for draft in drafts if draft]

    def _turn(self, flat: Flat, sentence: Sentence, known: Draft | None) -> Turn:
        if id(flat) not in self._texts:
            self._texts[id(flat)] = self._guide.document(), render(flat.segment).strip(), count()
        document, text, places = self._texts[id(flat)]
        return Turn(document, sentence.text, text, next(places), known.text if known else None)

    def _spans(self, text: str) -> list[Span]:
        tags = self._prompter.tags.finditer(text)
        hidden = [Span(*tag.span(), tag[0], Kind.HIDDEN) for tag in tags]
        return combine(text, super()._spans(text) + hidden)
