"""Finds the stretches of text that must come through as they are."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import regex

from edgemt.text.scripts import LETTER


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
BRACES = r"(?P<braces>\{(?:[^{}\n]{1,500}+|(?&braces)){0,100}+\})"

# Every alternative is anchored or bounded, so that a search takes linear time. Words are ASCII
# here, which is also what ends a span in a script without spaces.
_W = "A-Za-z0-9_"
_URL_PART = r"[^\s<>\"`()\[\]{}\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uffef«»“”\p{So}]"
_URL_TAIL = rf"(?:{_URL_PART}|\({_URL_PART}{{0,200}}\)|\[{_URL_PART}{{0,50}}\])*(?<![.,;:!?'’*…])"
_PRINTF = r"[-+#0']{0,3}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:<\w{1,20}>|[hlLqjzt]{0,2}[A-Za-z@])"
_PICTURE = r"(?![©®™])[\p{Extended_Pictographic}\p{Regional_Indicator}]"
_FILE_TYPES = (
    "com|org|net|edu|gov|io|txt|md|pdf|docx?|xlsx?|csv|json|ya?ml|toml|xml|html?|css|js|ts"
)
_FILE_TYPES += "|py|sh|cpp|java|exe|dll|zip|tar|gz|png|jpe?g|gif|svg|mp[34]|ini|cfg|conf|log"

_SPANS = regex.compile(
    rf"""
    (?=[^a-z ]|(?<![{_W}])[a-z]++[^ ]) (?:
      (?P<ordered> (?<!\d)%{_PRINTF}(?:[a-zA-Z]{{1,2}}\b)? | \{{(?:[:!][^{{}}\s]{{1,20}})?\}} )
    | (?P<ornament> (?:{_PICTURE}|[0-9\#*]\ufe0f?\u20e3)
                    (?:{_PICTURE}|[\u200d\ufe0f\p{{Emoji_Modifier}}\U000e0020-\U000e007f])*
                  | [-=*_~\#+]{{3,}} | \.{{4,}} | (?<!\S)[:;]-?[()DP](?!\S) | \x1b\[[\d;]*m )
    | {CODE}
    | [$%\#]?{BRACES} | <%.{{0,200}}?%> | \[\[[^\]\s]{{1,50}}\]\]
    | %(?:\d{{1,2}}\$|\([{_W}.]{{1,50}}\)){_PRINTF} | %[A-Z_]{{2,50}}% | (?<!\d)%(?:\d\b|%)
    | \$[A-Za-z_][{_W}]*\$? | \$\([^()\s]{{1,50}}\) | \\(?:u[0-9a-fA-F]{{4}}|[nrt"\\])
    | <[/!]?[A-Za-z][^<>\n]{{0,500}}(?<!\s)> | <[A-Za-z][^<>\n]{{0,500}}/> | <\|\w{{1,30}}\|>
    | >>\w{{2,12}}<< | <2\w{{2,12}}> | \[(?:CLS|SEP|PAD|UNK|MASK)\] | &\#?[{_W}]{{2,10}};
    | (?<![{_W}]) (?:
        (?:[a-zA-Z][a-zA-Z0-9+]{{1,15}}://|www\.|mailto:){_URL_TAIL}
      | (?<![.+%-])[{_W}][{_W}.+%-]{{0,63}}@[{_W}-]{{1,63}}(?:\.[{_W}-]{{1,63}})+
      | (?<![./-])(?:[{_W}-]{{1,80}}[./]){{0,10}}[{_W}-]{{1,80}}\.(?:{_FILE_TYPES})(?![{_W}])
        (?:/{_URL_TAIL})?
      | (?:[A-Z]:|\\)\\[{_W}\\.$-]*(?<!\.) | (?<![/<])(?:~|\.\.?)?/[{_W}.][{_W}./*-]+(?<!\.)
      | (?<!-)--?[a-zA-Z](?<!\w-.|^-.)(?:(?<=--.)[{_W}-]*(?:=[{_W}./-]+)?(?<!\.))?(?![{_W}])
      | [@\#][A-Za-z][{_W}]+ | \.[A-Za-z]{{2,}}(?<!\.\.\w+)
      | [0-9a-fA-F]{{8}}(?:-[0-9a-fA-F]{{4,12}}){{4}} | 0x[0-9a-fA-F]+
      | v?\d+(?:\.\d+){{2,}}(?<!\.\d{{3}}\.\d{{3}})(?:[-+:][{_W}.]*[{_W}])?
      | (?<![.:])(?:[{_W}]++(?:\.|::|->)){{0,8}}
        (?:[{_W}]++\(\) | [A-Za-z0-9]*+_[{_W}]++(?:\.[a-z_]++)* | [a-z]{{2,}}+[A-Z][a-z][{_W}]*+)
      | (?P<watched> (?<!-)(?=[{_W}-]{{0,40}}\d)[A-Z]++(?:-?+[A-Z0-9]++)*+(?<=\d[A-Z0-9-]*)(?![{_W}])
                   | (?=[a-z]*+\d++[a-z]++\d|\d++[a-z]++\d++[a-z])[a-z0-9]{{6,}} )
    ))
    """,
    regex.VERBOSE,
)
_KINDS = {"ordered": Kind.ORDERED, "ornament": Kind.ORNAMENT, "watched": Kind.WATCHED}


def find_spans(text: str) -> Iterator[Span]:
    for found in _SPANS.finditer(text):
        kind = next((kind for group, kind in _KINDS.items() if found[group]), Kind.HIDDEN)
        yield Span(*found.span(), found[0], kind)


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
