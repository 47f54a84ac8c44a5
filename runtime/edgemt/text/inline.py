"""Finds the markup that plain strings carry, so that it can go around the right words again."""

import regex

from edgemt.segments import Segment, Tag
from edgemt.text.spans import BRACES, CODE

MAX_DEPTH = 32
_MAX_LABEL_CHARACTERS = 50

_MAY_HOLD_MARKUP = regex.compile(r"[<*\[~_]")
_MARKUP = regex.compile(
    rf"""
      {CODE} | {BRACES}
    | (?P<object> <(?P<verbatim>code|kbd|samp|tt|var|pre|script|style)\b[^<>]{{0,500}}>
                  .{{0,2000}}?</(?P=verbatim)> )
    | (?P<open> <(?P<name>[A-Za-z][\w:.-]{{0,50}}|\d\d?)(?:\s[^<>]{{0,2000}})?(?<!/)>
              | (?<![\w*~])(?P<name>\*{{1,3}}|~~)(?=[^\s*~/.]) | (?<!\w)!?(?P<name>\[)
              | (?<![^\s(])(?P<name>_)(?=\p{{L}}[^_]{{1,200}}_(?!\w)) )
    | (?P<close> </(?P<name>[A-Za-z][\w:.-]{{0,50}}|\d\d?)\s*>
               | (?<=[^\s*~])(?P<name>\*{{1,3}}|~~)(?![\w*~]) | (?<=[^\s_])(?P<name>_)(?!\w)
               | (?P<name>\])\((?:[^()\s]|\([^()\s]{{0,200}}\)){{0,2000}}(?:\ "[^"]{{0,200}}")?\) )
    """,
    regex.VERBOSE,
)
# The key of a menu item: &File, E&xit, _Open, Cop_y.
_ACCELERATOR = regex.compile(
    r"(?<![^\s\p{L}])&(?=\p{L}\p{Ll}*\b(?!;))(?<!\p{L}&(?=\p{Lu}))"
    r"|(?<!\S)_(?=\p{Lu}\p{Ll}+\b)|(?<=^\p{Lu}\p{Ll}*)_(?=\p{Ll}+\b(?!\.\w))"
)


def parse_inline(text: str) -> Segment:
    """HTML-like and Markdown pairs become tags. What has no partner stays in the text."""
    found = _pairs(text) if _MAY_HOLD_MARKUP.search(text) else []
    if not found and len(text) <= _MAX_LABEL_CHARACTERS:
        keys = list(_ACCELERATOR.finditer(text))
        found = [(key.start(), Tag("point", key[0])) for key in keys if len(keys) == 1]
    parts: list[str | Tag] = []
    end = 0
    for start, tag in found:
        parts += [text[end:start], tag]
        end = start + len(tag.markup)
    return tuple(part for part in (*parts, text[end:]) if part)


def render(segment: Segment) -> str:
    return "".join(part if isinstance(part, str) else part.markup for part in segment)


def _pairs(text: str) -> list[tuple[int, Tag]]:
    tags = []
    unclosed: list[regex.Match[str]] = []
    for found in _MARKUP.finditer(text):
        if found["object"]:
            tags.append((found.start(), Tag("object", found[0])))
        elif found["open"]:
            unclosed = [*unclosed[1 - MAX_DEPTH :], found]
        elif found["close"]:
            names = [opened["name"] for opened in reversed(unclosed)]
            if (name := found["name"].replace("]", "[")) in names:
                del unclosed[len(unclosed) - names.index(name) :]
                opened = unclosed.pop()
                tags += [
                    (opened.start(), Tag("open", opened[0])),
                    (found.start(), Tag("close", found[0])),
                ]
    return sorted(tags, key=lambda item: item[0])
