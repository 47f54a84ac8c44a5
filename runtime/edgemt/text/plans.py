"""Ways to go about one sentence, from the usual one to the last resort."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import regex

from edgemt.text.masking import Style
from edgemt.text.review import Fault
from edgemt.text.sentences import Sentence, clauses, trimmed
from edgemt.text.spans import Kind, Span, combine

_RETRY_BEAM = 4
_MIN_CLAUSE_CHARACTERS = 25
# A model that was taught tasks by prefix would obey such a label, or drop it.
_LABEL = regex.compile(r"(?:\p{Ll}|(?i:translate|summarize))[\p{L} ]{0,40}:(?=\s+\S)")
_WORDS = regex.compile(r"\w.*(?<=[\w.,!?。，])", regex.DOTALL)


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    sentence: Sentence
    beam: int
    align: bool
    style: Style = Style()  # noqa: RUF009  (frozen)
    halvings: int = 0
    around_spans: bool = False

    def parts(self) -> list[Sentence]:
        """The stretches that are translated apart. What lies between them is copied."""
        whole = self.sentence
        if self.around_spans:
            return _around(whole)
        parts = [whole]
        if label := _LABEL.match(whole.words):
            parts = [whole.part(0, label.end()), trimmed(whole, label.end(), len(whole.text))]
        for _ in range(self.halvings):
            parts = [half for part in parts for half in _halves(part)]
        return parts

    def hiding(self, spans: Sequence[Span]) -> "Plan":
        hidden = [replace(span, kind=Kind.HIDDEN) for span in spans]
        others = [span for span in self.sentence.spans if span not in spans]
        combined = combine(self.sentence.text, hidden + others)
        return replace(self, sentence=replace(self.sentence, spans=combined))


def targeted(plan: Plan, faults: Collection[Fault], missing: Sequence[Span]) -> Plan:
    """The first retry changes only what the faults point to."""
    if not {Fault.DROPPED, Fault.LOOP, Fault.LIMIT, Fault.LONG, Fault.EMPTY}.isdisjoint(faults):
        halved = replace(plan, halvings=1)
        if len(halved.parts()) > len(plan.parts()):
            return halved
        return replace(plan, style=Style(plain=True))
    if missing:
        return plan.hiding(missing)
    style = Style(numeric=Fault.LOST_SPAN in faults, plain=Fault.UNTRANSLATED in faults)
    return replace(plan, style=style)


def careful(plan: Plan, faults: Collection[Fault], missing: Sequence[Span]) -> Plan:
    """The second retry does everything that might help."""
    return replace(
        plan.hiding(missing),
        halvings=plan.halvings + 1,
        style=Style(plain=plan.style.plain),
        beam=max(plan.beam, _RETRY_BEAM),
    )


def around(plan: Plan, faults: Collection[Fault], missing: Sequence[Span]) -> Plan | None:
    """The last resort cannot lose a span, as the model never sees one."""
    if Fault.LOST_SPAN not in faults and Fault.NUMBER not in faults:
        return None
    return replace(plan.hiding(missing), around_spans=True, style=Style(), beam=1)


def _halves(part: Sentence) -> list[Sentence]:
    return clauses(part, 2) if len(part.text) >= 2 * _MIN_CLAUSE_CHARACTERS else [part]


def _around(whole: Sentence) -> list[Sentence]:
    parts, start = [], 0
    for span in (*whole.spans, None):
        if words := _WORDS.search(whole.text, start, span.start if span else len(whole.text)):
            parts.append(whole.part(*words.span()))
        if span:
            parts.append(whole.part(span.start, span.end))
            start = span.end
    return parts
