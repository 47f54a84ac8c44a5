"""Reads a gettext catalogue entry by entry, keeping each line as it was written."""

import gettext
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from edgemt.formats.job import malformed

_LINE = re.compile(
    r'(msgctxt|msgid|msgid_plural|msgstr(?:\[\d+\])?|)\s*((?:"(?:[^"\\]|\\.)*+"\s*)++)(?:#.*)?'
)
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|[0-7]{1,2}|x[0-9a-fA-F]{1,2}|.)")
_LETTERS = dict(zip('ntrabfv"\\', '\n\t\r\a\b\f\v"\\', strict=True))
_ESCAPED = str.maketrans({character: f"\\{letter}" for letter, character in _LETTERS.items()})
_FOLLOWS = {
    "": ("msgctxt", "msgid"),
    "msgctxt": ("msgid",),
    "msgid": ("msgid_plural", "msgstr"),
    "msgid_plural": ("msgstr[0]",),
    "msgstr": ("msgid",),
}


@dataclass(slots=True)
class Entry:
    """A message with the comments above it, or lines that hold no message."""

    line: int
    lines: list[str] = field(default_factory=list)
    strings: dict[str, list[str]] = field(default_factory=dict)
    spans: dict[str, range] = field(default_factory=dict)  # Each keyword's place in `lines`.

    def __getitem__(self, keyword: str) -> str:
        return "".join(self.strings.get(keyword, ()))

    @property
    def translations(self) -> list[str]:
        return [self[keyword] for keyword in self.strings if keyword.startswith("msgstr")]

    @property
    def is_header(self) -> bool:
        return "msgid" in self.strings and not self["msgid"] and "msgctxt" not in self.strings

    @property
    def is_fuzzy(self) -> bool:
        return any(re.match(r"\s*#,(.*,)?\s*fuzzy\s*(,|$)", line) for line in self.lines)

    def header(self, name: str) -> str:
        found = re.search(f"^{name}:(.*)", self["msgstr"], re.MULTILINE | re.IGNORECASE)
        return found[1].strip() if found else ""


def read_entries(lines: Iterable[str], name: object) -> Iterator[Entry]:
    entry, keyword, number = Entry(1), "", 0
    for number, line in enumerate(lines, 1):
        content = line.strip()
        found = _LINE.fullmatch(content)
        is_comment = content.startswith("#")
        if content and not is_comment and not (found and (found[1] or keyword)):
            raise malformed(
                name, number, 'expected a comment or a line like msgid "text". Check the quotes.'
            )
        if keyword.startswith("msgstr") and (is_comment or (found and found[1] in _FOLLOWS[""])):
            yield entry
            entry, keyword = Entry(number), ""
        entry.lines.append(line)
        if found:
            if found[1]:
                expected = _FOLLOWS.get(keyword) or (f"msgstr[{int(keyword[7:-1]) + 1}]",)
                if (keyword := found[1]) not in expected:
                    raise malformed(
                        name, number, f"expected {' or '.join(expected)}, found {keyword}."
                    )
                entry.strings[keyword] = []
            try:
                entry.strings[keyword] += map(_unescape, _STRING.findall(found[2]))
            except (KeyError, UnicodeError):
                raise malformed(
                    name, number, "unknown escape. Write a backslash as \\\\."
                ) from None
            first = entry.spans[keyword].start if keyword in entry.spans else len(entry.lines) - 1
            entry.spans[keyword] = range(first, len(entry.lines))
        elif content.startswith("#~") and not keyword:
            yield entry  # The flags above belong to this obsolete message, not to the next one.
            entry = Entry(number + 1)
    if keyword and not keyword.startswith("msgstr"):
        raise malformed(name, number, "the last message has no msgstr. Is the file cut short?")
    yield entry


def quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPED)}"'


def _unescape(string: str) -> str:
    def byte(found: re.Match[bytes]) -> bytes:
        code = found[1].decode()
        if code[0] in "01234567" or len(code) > 1:
            return bytes([int(code[1:], 16) if code[0] == "x" else int(code, 8)])
        return _LETTERS[code].encode()

    return _ESCAPE.sub(byte, string.encode()).decode()


@dataclass(frozen=True, slots=True)
class PluralRule:
    count: int
    forms: list[int]  # The form that each of the first few hundred numbers takes.


def plural_rule(plural_forms: str) -> PluralRule | None:
    """The rule of a Plural-Forms header, if it is a valid one."""
    found = re.match(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)", plural_forms)
    if not found:
        return None
    try:
        forms = list(map(gettext.c2py(found[2].strip()), range(200)))
    except (ValueError, ArithmeticError):
        return None
    count = int(found[1])
    return PluralRule(count, forms) if set(forms) <= set(range(count)) else None
