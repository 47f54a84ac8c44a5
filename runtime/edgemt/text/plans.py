"""Ways to go about one sentence, from the usual one to the last resort."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import regex

from edgemt.engines.base import Search
from edgemt.prompting.document import Example
from edgemt.text.masking import Style
from edgemt.text.review import Fault
from edgemt.text.scripts import UNSPACED
from edgemt.text.sentences import Cut, Sentence, clauses, trimmed
from edgemt.text.spans import Kind, Span, combine

_RETRY_BEAM = 4
_MIN_CLAUSE_CHARACTERS = 25
# A model that was taught tasks by prefix would obey such a label, or drop it.
_LABEL = regex.compile(r"(?:\p{Ll}|(?i:translate|summarize))[\w ]{0,40}(?<! )(?=:\s+\S)")
_QUOTED = regex.compile(r"[\"“]([^\"“”]+)[\"”]")
_WORD = regex.compile(rf"\p{{L}}{{3}}|[{UNSPACED}]|\b(?!am|pm)\p{{L}}\p{{Ll}}\b")
_WORDS = regex.compile(r"\w.*(?<=[\w.,!?。，])", regex.DOTALL)


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    sentence: Sentence
    search: Search
    style: Style = field(default_factory=Style)
    # The model must do without its unknown token.
    strict: bool = False
    halvings: int = 0
    around_spans: bool = False
    # For a language model's prompt.
    examples: tuple[Example, ...] = ()

    def parts(self) -> list[Sentence]:
        """The stretches that are translated apart. What lies between them is copied."""
        whole = self.sentence
        if self.around_spans:
            return _around(whole)
        parts = [whole]
        if label := _LABEL.match(whole.words):
            parts = [whole.part(0, label.end()), trimmed(whole, label.end() + 1, len(whole.text))]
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
    if Fault.ECHO in faults:  # As a rule it is of the last, which is the most like the source.
        return replace(plan, examples=plan.examples[:-1])
    if not {Fault.DROPPED, Fault.LOOP, Fault.LIMIT, Fault.LONG, Fault.EMPTY}.isdisjoint(faults):
        halved = replace(plan, halvings=1)
        if len(halved.parts()) > len(plan.parts()):
            return halved
        return replace(plan, style=Style(plain=True))
    if Fault.UNTRANSLATED in faults and len(plan.sentence.text) >= 2 * _MIN_CLAUSE_CHARACTERS:
        plan = replace(plan, halvings=1)
    if Fault.UNSPELT in faults:
        plan = replace(plan, strict=True)
    if missing:
        return plan.hiding(missing)
    style = Style(numeric=Fault.LOST_SPAN in faults, plain=Fault.UNTRANSLATED in faults)
    return replace(plan, style=style)


def careful(plan: Plan, faults: Collection[Fault], missing: Sequence[Span]) -> Plan | None:
    """The second retry splits further or, where it cannot, searches wider."""
    finer = replace(plan.hiding(missing), halvings=plan.halvings + 1)
    finer = replace(finer, style=Style(plain=plan.style.plain))
    if len(finer.parts()) > len(plan.parts()):
        return finer
    if set(faults) == {Fault.UNTRANSLATED}:  # Often a name, and a wider search copies it too.
        return None
    wider = replace(plan.search, beam=_RETRY_BEAM, sampling=None, is_occasional=True)
    return replace(finer, search=wider) if plan.search.beam < _RETRY_BEAM else finer


def around(plan: Plan, faults: Collection[Fault], missing: Sequence[Span]) -> Plan | None:
    """The last resort cannot lose a span, as the model never sees one."""
    if Fault.LOST_SPAN not in faults and Fault.NUMBER not in faults:
        return None
    return replace(plan.hiding(missing), around_spans=True, style=Style())


def _halves(part: Sentence) -> list[Sentence]:
    """A short part is cut only at punctuation. Models tend to copy what is in quotes."""
    is_long = len(part.text) >= 2 * _MIN_CLAUSE_CHARACTERS
    return [
        trimmed(half, *quoted.span(1)) if (quoted := _QUOTED.fullmatch(half.words)) else half
        for half in clauses(part, 2, Cut.WORDS if is_long else Cut.PUNCTUATION)
    ]


def _around(whole: Sentence) -> list[Sentence]:
    parts, start = [], 0
    for span in (*whole.spans, None):
        if words := _WORDS.search(whole.text, start, span.start if span else len(whole.text)):
            # A scrap such as "pm," would set the model inventing.
            parts += [whole.part(*words.span())] * bool(_WORD.search(words[0]))
        if span:
            parts.append(whole.part(span.start, span.end))
            start = span.end
    return parts
