"""JSON string tables: translates the values, and leaves keys, metadata and layout alone."""

import json
import re
from collections.abc import Iterator

from edgemt.files import decode
from edgemt.formats.job import MAX_DEPTH, Job, malformed, too_deep
from edgemt.formats.pieces import Piece, render, split_choices, split_objects, translate_pieces
from edgemt.formats.wrapping import translate_unwrapped

_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*+:)?|[][{}]', re.DOTALL)
# Chrome's $NAME$, and i18next's $t(other.key).
_REFERENCE = re.compile(r"(\$[A-Za-z_][\w@]*\$|\$t\([^()]*\))")
# Chrome and FormatJS wrap each message in an object, along with notes for translators.
_MESSAGE_KEYS = {"message", "defaultMessage"}
_NOTE_KEYS = {"description", "placeholders", "meaning", "id"}
# Keywords, locale codes, and the colours and lengths of CSS.
_SETTING = re.compile(
    r"true|false|null|ltr|rtl"
    r"|[a-z]{2,3}(?:[-_](?:[A-Z][a-z]{3}(?=[-_])|Han[st]|Latn|Cyrl|Arab|[A-Z]{2}|\d{3}))+"
    r"|#(?:[\da-fA-F]{3,4}){1,2}|(?:rgb|hsl)a?\([^()]*\)|-?[\d.]+(?:px|pt|r?em|v[hw])"
)
_DATE_LITERAL = re.compile(r"'[^']*'|\[[^][]*\]")
_DATE_FIELDS = re.compile(r"(?:([yYMLdDEHhmsSzZX])\1+(?!\1)|[TZ])+|[yMdDEHhmsaAz]|Do")


def rewrite(data: bytes, job: Job) -> bytes:
    text = decode(data, job.name)
    strings = list(_strings(text, job.name))
    try:
        table = json.loads(text.removeprefix("\ufeff"), parse_int=str)
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg}, column {error.colno}). Mend it there."
        raise malformed(job.name, error.lineno, problem) from None
    is_wrapped = isinstance(table, dict) and all(map(_is_wrapped_message, table.values()))

    parts, position = [], 0
    for found, top_key, key in strings:
        is_metadata = top_key.startswith("@") or top_key == "$schema"
        value = translation = json.loads(found[1])
        if top_key == "@@locale":
            translation = job.target.replace("-", "_")
        elif not is_metadata and (not is_wrapped or key in _MESSAGE_KEYS):
            translation = _translate(value, job)
        if translation != value:
            parts += [text[position : found.start()], json.dumps(translation, ensure_ascii=False)]
            position = found.end()
    # JSON can spell half a surrogate pair, but only as an escape.
    return "".join([*parts, text[position:]]).encode(errors="backslashreplace")


def _translate(value: str, job: Job) -> str:
    if _SETTING.fullmatch(value) or _is_date_pattern(value):
        return value
    return translate_unwrapped(
        value, lambda message: render(translate_pieces(_pieces(message), job), str)
    )


def _is_date_pattern(value: str) -> bool:
    """Whether all words are fields such as `YYYY` or `d`. Lone letters could be text: `a.m.`"""
    words = re.findall(r"[^\W\d_]+", bare := _DATE_LITERAL.sub(" ", value))
    return all(map(_DATE_FIELDS.fullmatch, words)) and bool(re.search(r"([A-Za-z])\1|\w/\w", bare))


def _pieces(message: str) -> Iterator[Piece]:
    for piece in split_objects(message, _REFERENCE):
        yield from split_choices(piece.raw) if piece.kind == "text" else [piece]


def _is_wrapped_message(value: object) -> bool:
    return (
        isinstance(value, dict)
        and value.keys() <= _MESSAGE_KEYS | _NOTE_KEYS
        and any(isinstance(value.get(key), str) for key in _MESSAGE_KEYS)
    )


def _strings(text: str, name: str) -> Iterator[tuple[re.Match[str], str, str]]:
    """Each string value, with its outermost key and the key below that."""
    keys = ["", ""]
    depth = 0
    for found in _TOKEN.finditer(text):
        if found[0] in "[{":
            depth += 1
            if depth > MAX_DEPTH:
                raise too_deep(name, text.count("\n", 0, found.start()) + 1)
        elif found[0] in "]}":
            depth -= 1
        elif not found[2]:
            yield found, keys[0], keys[1]
        elif depth in (1, 2):
            keys[depth - 1] = found[1][1:-1]
