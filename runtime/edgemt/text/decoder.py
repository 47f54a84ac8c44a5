"""One pass of the model over stretches of text: mask, tokenize, generate, restore."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import regex

from edgemt import languages
from edgemt.engines.base import Floats, Hypothesis, Request, Search
from edgemt.limits import output_limit
from edgemt.loading import Loaded
from edgemt.prompting.document import Example
from edgemt.routes import Direction
from edgemt.text.masking import Masked, Restored, Style
from edgemt.text.pieces import Links, Piece, link
from edgemt.text.review import Fault, review
from edgemt.text.sentences import Cut, Sentence, clauses
from edgemt.text.separators import respell
from edgemt.text.unknowns import Speller

# Models were trained on sentences. Past about this length they start to leave things out.
MAX_CHUNK_TOKENS = 110
# Parliamentary records taught models to open with a dash or a language label.
_STRAY_OPENING = regex.compile(r"^(?:-\s*)?(?:\((?:EN|DE|FR|RO)\)\s*)?")
_BREAKS = regex.compile(r"[^\S \u00a0\u202f\u3000]")


@dataclass(frozen=True, slots=True)
class Chunk:
    """A sentence, or a part of one, ready for the model."""

    sentence: Sentence
    masked: Masked
    ids: Sequence[int]
    # What a language model's prompt needs besides.
    style: Style
    examples: Sequence[Example]


@dataclass(frozen=True, slots=True)
class Decoded:
    piece: Piece
    faults: set[Fault]
    log_prob: float
    tokens: int


class Decoder:
    def __init__(self, model: Loaded, direction: Direction) -> None:
        self._tokenizer = tokenizer = model.tokenizer
        self._alphabet, self._engine = model.alphabet, model.engine
        self._marks, self._pair = direction.marks, (direction.source, direction.target)
        self._speller = Speller(tokenizer, direction.target)
        self._is_english = languages.primary(direction.source) == "en"
        conventions = tokenizer.conventions
        room = conventions.max_source_tokens - len(tokenizer.frame((), direction.marks))
        self._max_tokens = min(MAX_CHUNK_TOKENS, room, conventions.max_target_tokens // 2)

    def chunks(self, sentence: Sentence, style: Style, examples: Sequence[Example]) -> list[Chunk]:
        """The sentence whole or, if it is too long for the model, in parts."""
        parts = len(sentence.text) // (20 * self._max_tokens) + 1
        smaller = clauses(sentence, parts, Cut.ANYWHERE) if parts > 1 else [sentence]
        if len(smaller) == 1:
            masked = Masked(sentence, self._alphabet, style, self._is_english)
            ids = self._tokenizer.encode(masked.text)
            if len(ids) > self._max_tokens:
                smaller = clauses(sentence, len(ids) // self._max_tokens + 1, Cut.ANYWHERE)
            if len(smaller) == 1:
                return [Chunk(sentence, masked, ids, style, examples)]
        return [chunk for part in smaller for chunk in self.chunks(part, style, examples)]

    def decode(self, chunks: Sequence[Chunk], search: Search, strict: bool) -> list[Decoded]:
        """With `strict`, the model must find words that it can spell."""
        conventions, marks = self._tokenizer.conventions, self._marks
        most = conventions.max_target_tokens - len(marks.forced)
        sources = [self._tokenizer.frame(chunk.ids, marks) for chunk in chunks]
        requests = [
            Request(source=ids, prefix=marks.forced, max_tokens=output_limit(len(ids), most))
            for ids in dict.fromkeys(sources)  # What repeats is translated once.
        ]
        unspellable = [conventions.unknown] * (strict or not self._speller.can_recover)
        search = replace(search, banned=[*conventions.banned, *unspellable])
        hypotheses = self._engine.generate(requests, search)
        found = dict(zip((request.source for request in requests), hypotheses, strict=True))
        return [self._read(chunk, found[ids]) for chunk, ids in zip(chunks, sources, strict=True)]

    def _read(self, chunk: Chunk, hypothesis: Hypothesis) -> Decoded:
        sentence = chunk.sentence
        bounds = sentence.start, sentence.start + len(sentence.text)
        spelt, is_whole = self._speller.spell(hypothesis.ids)
        written = self._translation(b"".join(spelt).decode(errors="replace"))
        output = written.lstrip()
        if chunk.masked.text[0].isalnum():
            output = _STRAY_OPENING.sub("", output)
        output = respell(output, chunk.masked.text, self._pair)
        # A line end from the model would break "line for line".
        indent, output = len(written) - len(output), _BREAKS.sub(" ", output).rstrip()
        faults = self._review(chunk, output, hypothesis)
        if hypothesis.ended_by == "limit":
            faults.add(Fault.LIMIT)
        if not is_whole:
            faults.add(Fault.UNSPELT)
        if Fault.EMPTY in faults or list(hypothesis.ids) == chunk.ids:
            piece = Piece(*bounds, sentence.untranslated)
        else:
            restored = chunk.masked.restore(output)
            if not restored.is_complete:
                faults.add(Fault.LOST_SPAN)
            links = None
            if hypothesis.alignment is not None:
                lengths = (len(token.decode(errors="ignore")) for token in spelt)
                ends = list(accumulate(lengths, initial=-indent))[1:]
                links = self._links(chunk, restored, ends, hypothesis.alignment)
            piece = Piece(*bounds, restored.text, links)
        return Decoded(piece, faults, hypothesis.log_prob, hypothesis.tokens)

    def _translation(self, written: str) -> str:
        return written

    def _review(self, chunk: Chunk, output: str, hypothesis: Hypothesis) -> set[Fault]:
        return review(chunk.masked.text, output)

    def _attended(self, chunk: Chunk, attention: Floats) -> tuple[Sequence[int], Floats]:
        """Where each of the source's tokens ends in its text, and the attention to those tokens."""
        ends = [end for _, end in self._tokenizer.offsets(chunk.masked.text)]
        first = len(self._marks.before)
        return ends, attention[:, first : first + len(chunk.ids)]

    def _links(
        self, chunk: Chunk, restored: Restored, ends: Sequence[int], attention: Floats
    ) -> Links:
        source_ends, attention = self._attended(chunk, attention)
        return link(
            chunk.sentence,
            restored,
            offsets=_moved([end - 0.5 for end in source_ends], chunk.masked.anchors),
            token_ends=_moved(ends, restored.anchors),
            attention=attention,
        )


def _moved(offsets: Sequence[float], anchors: Sequence[tuple[int, int]]) -> Floats:
    before, after = zip(*anchors, strict=True)
    return np.asarray(np.interp(offsets, before, after), np.float32)
