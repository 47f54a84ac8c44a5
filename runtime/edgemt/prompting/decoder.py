"""A language model's pass over stretches of text."""

import math
from collections.abc import Sequence
from dataclasses import replace

from edgemt.engines.base import Floats, Hypothesis, Search
from edgemt.loading import Loaded
from edgemt.prompting.document import Example
from edgemt.prompting.examples import ExampleMasker
from edgemt.prompting.prompts import Prompter, first_line
from edgemt.prompting.strays import strays
from edgemt.routes import Direction
from edgemt.text.decoder import MAX_CHUNK_TOKENS, Chunk, Decoded, Decoder
from edgemt.text.review import Fault

# A small model writes fluent nonsense, which only its own probabilities give away.
_LEAST_CONFIDENCE = 0.6


class PromptedDecoder(Decoder):
    def __init__(
        self, model: Loaded, direction: Direction, prompter: Prompter, mask: ExampleMasker
    ) -> None:
        super().__init__(model, direction)
        self._prompter, self._mask = prompter, mask
        self._max_tokens = min(MAX_CHUNK_TOKENS, prompter.max_source_tokens)

    def decode(self, chunks: Sequence[Chunk], search: Search, strict: bool) -> list[Decoded]:
        chunks = [replace(chunk, examples=self._shown(chunk)) for chunk in chunks]
        requests = [self._prompter.request(chunk.masked.text, chunk.examples) for chunk in chunks]
        distinct = list(dict.fromkeys(requests))
        hypotheses = self._engine.generate(distinct, self._prompter.ending(search))
        found = dict(zip(distinct, hypotheses, strict=True))
        return list(map(self._read, chunks, (found[request] for request in requests)))

    def _shown(self, chunk: Chunk) -> tuple[Example, ...]:
        masked = (self._mask(example, chunk.style) for example in chunk.examples)
        return tuple(filter(None, masked))

    def _translation(self, written: str) -> str:
        return first_line(written)

    def _review(self, chunk: Chunk, output: str, hypothesis: Hypothesis) -> set[Fault]:
        faults = super()._review(chunk, output, hypothesis)
        if Fault.EMPTY in faults:
            return faults
        if hypothesis.log_prob < hypothesis.tokens * math.log(_LEAST_CONFIDENCE):
            faults.add(Fault.UNSURE)
        return faults | strays(Example(chunk.masked.text, output), chunk.examples, self._pair)

    def _attended(self, chunk: Chunk, attention: Floats) -> tuple[Sequence[int], Floats]:
        columns, ends = self._prompter.source_places(chunk.masked.text)
        # Most of the attention goes to the rest of the prompt.
        own = attention[:, columns]
        return ends, own / own.sum(axis=1, keepdims=True).clip(min=1e-12)
