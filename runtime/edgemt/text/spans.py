"""Finds the stretches of text that must come through as they are."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import regex

from edgemt.text.scripts import LETTER, UNSPACED


class Kind(IntEnum):
    # Shown to the model, which usually gets it right. Hidden only if it does not.
    WATCHED = 0
    # Hidden behind a stand-in.
    HIDDEN = 1
    # Hidden, or left out where it starts or ends a sentence, as it is no part of the grammar.
    ORNAMENT = 2
    # Hidden, and kept in order: a program fills these in one after the other.
    ORDERED = 3


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    output: str
    kind: Kind


CODE = r"(?<!`)(?P<ticks>`{1,3})[^`'\n][^`\n]{0,500}?(?P=ticks)"


def _braces(depth: int) -> str:
    inner = f"|{_braces(depth - 1)}" if depth > 1 else ""
    return rf"\{{(?:[^{{}}\n]{{1,500}}+{inner}){{0,100}}+\}}"


BRACES = _braces(depth=6)

# Words are ASCII here, which is also what ends a span in a script without spaces.
_W = "A-Za-z0-9_"
_IN_URL = r"[^\s<>\"`()\[\]{}«»“”\p{So}\p{Co}\u3000-\u303f\uff00-\uffef]"
_IN_PLAIN_URL = rf"(?![{UNSPACED}]){_IN_URL}"
_URL_END = r"(?<![.,;:!?'’*…])"
_URL_TAIL = rf"(?:{_IN_PLAIN_URL}|\({_IN_URL}{{0,200}}\)|\[{_IN_URL}{{0,50}}\])*{_URL_END}"
_SCHEME = r"(?:[a-zA-Z][a-zA-Z0-9+]{1,15}://|www\.|mailto:)"
_MAIL = r"\p{Latin}0-9_"
_PRINTF = r"[-+#0']{0,3}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:<\w{1,20}>|[hlLqjzt]{0,2}[A-Za-z@])"
_PICTURE = r"(?![©®™])[\p{Extended_Pictographic}\p{Regional_Indicator}]"
_ENDINGS = """
com org net edu gov io txt md pdf docx? xlsx? csv json ya?ml toml xml html? css js ts py sh cpp java
exe dll zip tar gz png jpe?g gif svg mp[34] ini cfg conf log
"""

# In each table the first pattern that fits wins. All are anchored or bounded, so that a search
# takes linear time.
_ORDERED = {
    "printf, with a unit": rf"(?<!\d)%(?![A-Z_]{{2,50}}%){_PRINTF}(?:[a-zA-Z]{{1,2}}\b)?",
    "empty braces": r"\{(?:[:!][^{}\s]{1,20})?\}",
}
_ORNAMENTS = {
    "emoji": rf"(?:{_PICTURE}|[0-9#*]\ufe0f?\u20e3)"
    rf"(?:{_PICTURE}|[\u200d\ufe0f\p{{Emoji_Modifier}}\U000e0020-\U000e007f])*",
    "rule": r"[-=*_~#+]{3,}|\.{4,}",
    "smiley": r"(?<!\S)[:;]-?[()DP](?!\S)",
    "escaped line end or tab": r"\\[nrt]",
    "terminal colour": r"\x1b\[[\d;]{0,20}m",
    "control or direction mark": r"[\p{Cc}\u202a-\u202e\u2066-\u2069]",
}
_MARKED = {
    "code": CODE,
    "braces and ICU": rf"[$%#]?{BRACES}",
    "template": r"<%.{0,200}?%>|\[\[[^\]\s]{1,50}\]\]",
    "named printf": rf"%(?:\d{{1,2}}\$|\([{_W}.]{{1,50}}\)){_PRINTF}|(?<!\d)%\d\b|%%",
    "variable": rf"%[A-Z_]{{2,50}}%|\$[A-Za-z_][{_W}]*\$?|\$\([^()\s]{{1,50}}\)",
    "escape": r"\\(?:u[0-9a-fA-F]{4}|[\"\\])",
    "tag": r"<(?:[/!]?[A-Za-z]|!--)[^<>\n]{0,500}(?<!\s)>|</?\d{1,2}/?>",
    "special token": r"<\|\w{1,30}\|>|>>\w{2,12}<<|<2\w{2,12}>|\[(?:CLS|SEP|PAD|UNK|MASK)\]",
    "entity": rf"&#?[{_W}]{{2,10}};",
}
# These start a word.
_NAMES = {
    "URL between spaces": rf"(?<!\S){_SCHEME}{_IN_URL}{{1,2000}}?[/=](?=[{UNSPACED}])"
    rf"{_IN_URL}{{1,500}}{_URL_END}(?=[.,;:!?]?(?!\S))",
    "URL": _SCHEME + _URL_TAIL,
    "e-mail": rf"(?<![.+%-])[{_MAIL}][{_MAIL}.+%-]{{0,63}}+"
    rf"@[{_MAIL}-]{{1,63}}(?:\.[{_MAIL}-]{{1,63}})+",
    "file or domain": rf"(?<![./-])(?:[{_W}-]{{1,80}}+[./]){{1,10}}(?<=\.)"
    rf"(?:{'|'.join(_ENDINGS.split())})(?![{_W}])(?:/{_URL_TAIL})?",
    "Windows path": rf"(?:[A-Z]:|\\)\\[{_W}\\.$-]*(?<!\.)",
    "path": rf"(?<![/<])(?:~|\.\.?)?/[{_W}.][{_W}./*-]+(?<!\.)",
    "option": rf"(?<!-)(?:--[a-zA-Z][{_W}-]*(?:=[{_W}./-]+(?<!\.))?|-[a-zA-Z](?![{_W}]))",
    "handle": rf"[@#][A-Za-z][{_W}]+(?:-[{_W}]+)*",
    "dot file": r"(?<![^\s(\"'])\.[A-Za-z]{2,}",
    "UUID or hex": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4,12}){4}|0x[0-9a-fA-F]+",
    "version or address": r"(?<![.,])v?\d++(?:\.\d++){2,}+"
    r"(?<!^\d{1,3}(?:\.\d{3})+| \d{1,3}(?:\.\d{3})+)"
    rf"(?:[-+:][{_W}.]*[{_W}])?",
    "dotted name": r"(?<![.])(?:[A-Za-z]{2,80}+(?:\.[A-Za-z]{2,80}+){2,20}|"
    r"[a-z]{2,80}+\.[a-z]{2,80}+)"
    rf"(?![{_W}(]|\.[{_W}])(?:/{_URL_TAIL})?",
    "identifier": rf"(?<![.:])(?:[{_W}]++(?:\.|::|->)){{0,8}}"
    rf"(?:[{_W}]++\(\)|[A-Za-z0-9]*+_[{_W}]++(?:\.[a-z_]++)*|[a-z]{{2,}}+[A-Z][a-z][{_W}]*+)",
}
_WATCHED = {
    "code with digits": rf"(?<!-)(?=[A-Z-]{{1,40}}\d)[A-Z]++(?:-?+[A-Z0-9]++)*+(?![{_W}])",
    "hash": r"(?=[a-z]*+\d++[a-z]++\d)[a-z0-9]{6,}",
}


def _any(table: dict[str, str]) -> str:
    return "|".join(table.values())


_SPANS = regex.compile(
    # Most of a text is spaces and plain words, which this passes over at once.
    rf"(?=[^a-z ]|(?<![{_W}])[a-z]++[^ ])"
    rf"(?:(?P<ordered>{_any(_ORDERED)})|(?P<ornament>{_any(_ORNAMENTS)})"
    rf"|{_any(_MARKED)}|(?<![{_W}])(?:{_any(_NAMES)}|(?P<watched>{_any(_WATCHED)})))"
)
_KINDS = {"ordered": Kind.ORDERED, "ornament": Kind.ORNAMENT, "watched": Kind.WATCHED}


def find_spans(text: str) -> Iterator[Span]:
    for found in _SPANS.finditer(text):
        kind = next((kind for group, kind in _KINDS.items() if found[group]), Kind.HIDDEN)
        yield Span(found.start(), found.end(), found[0], kind)


def combine(text: str, spans: Iterable[Span]) -> list[Span]:
    """In order and without overlaps. Hidden neighbours that touch become one."""
    combined: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        last = combined[-1] if combined else None
        if last is None or span.start > last.end:
            combined.append(span)
        elif span.end > last.end:
            if span.start == last.end and Kind.WATCHED in (span.kind, last.kind):
                combined.append(span)
            else:
                combined[-1] = _joined(text, last, span)
    return combined


def merge_runs(text: str, spans: Iterable[Span]) -> list[Span]:
    """Spans with no word between them become one, since models lose count of stand-ins."""
    merged: list[Span] = []
    for span in spans:
        between = text[merged[-1].end : span.start] if merged else "a"
        if LETTER.search(between) or any(mark in between for mark in "()[]\"'“”‘’«»`"):
            merged.append(span)
        else:
            merged[-1] = _joined(text, merged[-1], span)
    return merged


def _joined(text: str, first: Span, second: Span) -> Span:
    rest = text[first.end : second.end]
    if first.end <= second.start:
        rest = text[first.end : second.start] + second.output
    kinds = {first.kind, second.kind}
    kind = kinds.pop() if len(kinds) == 1 else max(kinds - {Kind.ORNAMENT} | {Kind.HIDDEN})
    return Span(first.start, second.end, first.output + rest, kind)
