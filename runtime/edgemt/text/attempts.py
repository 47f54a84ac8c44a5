"""Translates sentences, reviews them, and tries the doubtful ones again with more care."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import regex

from edgemt import languages
from edgemt.engines.base import Search
from edgemt.routes import Direction
from edgemt.text.decoder import Chunk, Decoded, Decoder
from edgemt.text.numbers import lost_numbers
from edgemt.text.pieces import Piece, fill_gaps
from edgemt.text.plans import Plan, around, careful, targeted
from edgemt.text.review import Fault
from edgemt.text.scripts import LETTER
from edgemt.text.sentences import Sentence
from edgemt.text.spans import Kind, Span

_SEVERITY = {fault: 2**rank for rank, fault in enumerate(reversed(Fault))}
_REPEATS = regex.compile(r"(.{2,80}?)\1{2,}")


@dataclass(frozen=True, slots=True)
class Draft:
    """One translation of a sentence. Its pieces cover all of it."""

    pieces: Sequence[Piece]
    faults: Sequence[Fault] = ()
    # The watched spans and the numbers that it lacks.
    missing: Sequence[Span] = ()
    log_prob: float = 0.0
    tokens: int = 0

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


class Attempts:
    def __init__(self, decoder: Decoder, direction: Direction) -> None:
        self._decoder = decoder
        self._pair = direction.source, direction.target
        self._is_spaced = not languages.is_unspaced(direction.target)

    def translate(self, first: Sequence[Plan]) -> list[Draft]:
        """The least faulty draft of each sentence. Of equal ones, the earliest."""
        plans = list(first)
        best = self._run(plans)
        latest = list(best)
        for replan in (targeted, careful, around):
            again = {}
            for index, draft in enumerate(best):
                if set(draft.faults) - {Fault.UNSURE}:  # Asking again makes no model surer.
                    missing = [*draft.missing, *latest[index].missing]
                    plan = replan(plans[index], draft.faults, missing)
                    if plan and plan != plans[index]:
                        again[index] = plans[index] = plan
            for index, draft in zip(again, self._run([*again.values()]), strict=True):
                latest[index], best[index] = draft, min(best[index], draft, key=_severity)
        return [_without_loops(draft, plan) for draft, plan in zip(best, plans, strict=True)]

    def _run(self, plans: Sequence[Plan]) -> list[Draft]:
        parts = [plan.parts() for plan in plans]
        by_search: dict[tuple[Search, bool], list[tuple[int, Chunk]]] = defaultdict(list)
        for index, plan in enumerate(plans):
            for part in parts[index]:
                plan.search.poll()
                if LETTER.search(part.words):
                    chunks = self._decoder.chunks(part, plan.style, plan.examples)
                    by_search[plan.search, plan.strict] += [(index, chunk) for chunk in chunks]
        decoded: list[list[Decoded]] = [[] for _ in plans]
        for search, owned in by_search.items():
            results = self._decoder.decode([chunk for _, chunk in owned], *search)
            for (index, _), result in zip(owned, results, strict=True):
                decoded[index].append(result)
        return list(map(self._draft, plans, parts, decoded))

    def _draft(self, plan: Plan, parts: Sequence[Sentence], decoded: Sequence[Decoded]) -> Draft:
        whole = plan.sentence
        pieces = [_as_clause(result.piece, whole) for result in decoded]
        pieces += [
            Piece(part.start + span.start, part.start + span.end, span.output)
            for part in parts
            if not LETTER.search(part.words)
            for span in part.spans
        ]
        pieces.sort(key=lambda piece: piece.start)
        pieces = fill_gaps(whole.text, pieces, whole.start, self._is_spaced)
        text = "".join(piece.text for piece in pieces)
        unseen = _unseen(whole.spans, text)
        for span in whole.spans[:100]:  # Their digits are not the sentence's numbers.
            text = text.replace(span.output, " ", 1)
        numbers = lost_numbers(whole.words, text, self._pair)

        faults = {fault for result in decoded for fault in result.faults}
        also = {Fault.LOST_SPAN: unseen, Fault.NUMBER: numbers}
        faults |= {fault for fault, found in also.items() if found}
        if plan.around_spans:
            faults.add(Fault.AROUND)
        return Draft(
            pieces,
            sorted(faults, key=_SEVERITY.__getitem__, reverse=True),
            unseen + numbers,
            sum(result.log_prob for result in decoded),
            sum(result.tokens for result in decoded),
        )


def _severity(draft: Draft) -> int:
    return sum(_SEVERITY[fault] for fault in draft.faults)


def _unseen(spans: Sequence[Span], text: str) -> list[Span]:
    """The watched spans that the text lacks. A term may be inflected, or start the sentence."""
    watched = [span for span in spans if span.kind == Kind.WATCHED]
    wanted = Counter(span.output for span in watched)

    def count(output: str) -> int:
        opens = output[0].islower() and text.startswith(output[0].upper() + output[1:])
        after = text.split(output)[1:]
        return opens + sum(not (output[-1].isdigit() and rest[:1].isdigit()) for rest in after)

    lacking = {output for output, times in wanted.items() if count(output) < times}
    return [span for span in watched if span.output in lacking]


def _as_clause(piece: Piece, whole: Sentence) -> Piece:
    """Models end whatever they get with a full stop, also the first half of a sentence."""
    end = piece.end - whole.start
    last = whole.text[end - 1]
    if end == len(whole.text) or last in ".!?。！？" or not piece.text.endswith((".", "。")):
        return piece
    comma = "," if piece.text.endswith(".") else "，"
    mark = comma if last in ",，、" else last if last in ":;" else ""
    return replace(piece, text=piece.text[:-1] + mark)


def _without_loops(draft: Draft, plan: Plan) -> Draft:
    """Where every attempt ran in circles, one round is enough."""
    if Fault.LOOP not in draft.faults or plan.sentence.spans:
        return draft

    def once(found: regex.Match[str]) -> str:
        return found[1] if LETTER.search(found[1]) else found[0]

    pieces = [
        Piece(piece.start, piece.end, _REPEATS.sub(once, piece.text)) for piece in draft.pieces
    ]
    return replace(draft, pieces=pieces)
