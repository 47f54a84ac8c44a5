"""Reads parallel text: translation memories, glossaries and corpora."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from io import BufferedIOBase
from pathlib import Path

from edgemt.errors import InputError
from edgemt.files import decode
from edgemt.formats import MAX_DOCUMENT_BYTES
from edgemt.formats.columns import find_columns
from edgemt.formats.job import SURROGATE, malformed
from edgemt.formats.languages import is_language, same_code
from edgemt.formats.po_entries import plural_rule, read_entries
from edgemt.formats.tables import read_table
from edgemt.formats.xliff import sections
from edgemt.formats.xml_tree import Element, Parser

MAX_LINE_BYTES = 10_000_000

Pair = tuple[str, str]


@dataclass(frozen=True, slots=True)
class _File:
    path: Path
    stream: BufferedIOBase
    source: str
    target: str

    def lines(self) -> Iterator[str]:
        number = 0
        while chunk := self.stream.readline(MAX_LINE_BYTES + 1):
            if len(chunk) > MAX_LINE_BYTES:
                problem = f"longer than {MAX_LINE_BYTES // 10**6} MB. Check the file type."
                raise malformed(self.path, number + 1, problem)
            for line in chunk.splitlines(keepends=True):
                number += 1
                yield decode(line, self.path, number).removeprefix("\ufeff")

    def is_reversed(self, original: str, translated: str, line: int) -> bool:
        """Whether a bilingual file runs from the target to the source. "" is any language."""

        def fits(label: str, code: str) -> bool:
            return not label or is_language(label, code)

        if fits(original, self.source) and fits(translated, self.target):
            return False
        if fits(original, self.target) and fits(translated, self.source):
            return True
        raise self.wrong_languages(f"{original or 'text'} translated into {translated}", line)

    def wrong_languages(self, found: str, line: int) -> InputError:
        problem = f"expected {self.source} and {self.target}, found {found}. Check the languages."
        return malformed(self.path, line, problem)


def read_pairs(path: Path, source: str, target: str) -> Iterator[Pair]:
    """The (source, target) texts of a file, which may be gzipped. The suffix gives the format.

    Only CSV and TSV yield an empty target: for a row that has just a source.
    """
    is_packed = path.suffix.lower() == ".gz"
    suffix = Path(path.stem if is_packed else path.name).suffix.lower()
    if suffix not in READERS:
        raise InputError(
            f"{path}: edgemt cannot read pairs from {suffix!r} files. "
            f"Use one of these: {', '.join(READERS)}."
        )
    try:
        with gzip.open(path) if is_packed else path.open("rb") as stream:
            yield from READERS[suffix](_File(path, stream, source, target))
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path} ({cause}). Check the path and the file.") from None


def _table(file: _File, *, tabs: bool) -> Iterator[Pair]:
    return read_table(file.lines(), file.path, file.source, file.target, tabs=tabs)


def _json_lines(file: _File) -> Iterator[Pair]:
    keys: list[str] = []
    columns = None
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise malformed(file.path, number, "not a JSON object. Write one whole object a line.")
        if isinstance(record.get("translation"), dict):
            record = record["translation"]
        if list(record) != keys:
            keys = list(record)
            columns = find_columns(keys, file.source, file.target, file.path, number)
        if not columns:
            raise file.wrong_languages(f"the keys {keys}", number)
        text, translation = (record[keys[column]] for column in columns)
        if not isinstance(text, str | None) or not isinstance(translation, str | None):
            raise malformed(file.path, number, "the source and the target must be strings.")
        if text and translation:
            if half := SURROGATE.search(text + translation):
                problem = f"\\u{ord(half[0]):x} is half of a character. Complete or remove it."
                raise malformed(file.path, number, problem)
            yield text, translation


def _po(file: _File) -> Iterator[Pair]:
    is_reversed, rule = False, None
    for entry in read_entries(file.lines(), file.path):
        if entry.is_header:
            original, translated = entry.header("X-Source-Language"), entry.header("Language")
            if not original and is_language(translated, file.source):
                original = "en"  # gettext's custom, and all there is to go by.
            is_reversed = file.is_reversed(original, translated, entry.line)
            rule = plural_rule(entry.header("Plural-Forms"))
        elif entry["msgid"] and not entry.is_fuzzy:
            one, many = (rule.forms[1], rule.forms[5]) if rule else (0, 1)
            pairs = [(entry["msgid"], entry["msgstr"])]
            if one != many:
                pairs.append((entry["msgid"], entry[f"msgstr[{one}]"]))
            pairs.append((entry["msgid_plural"], entry[f"msgstr[{many}]"]))
            yield from ((b, a) if is_reversed else (a, b) for a, b in pairs if a and b)


def _xliff(file: _File) -> Iterator[Pair]:
    data = file.stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(data) > MAX_DOCUMENT_BYTES:
        raise InputError(f"{file.path} is larger than {MAX_DOCUMENT_BYTES // 10**6} MB. Split it.")
    parser = Parser(file.path)
    parser.feed(data, final=True)
    for section in sections(parser.root("xliff"), file.path):
        is_reversed = file.is_reversed(section.source, section.target, section.element.line)
        for unit in section.units:
            if unit.target and unit.is_translated and not unit.state.startswith(("needs-", "new")):
                text, translation = _plain(unit.source), _plain(unit.target)
                if text and translation:
                    yield (translation, text) if is_reversed else (text, translation)


def _tmx(file: _File) -> Iterator[Pair]:
    @cache
    def best(labels: tuple[str, ...], code: str) -> str | None:
        fitting = [label for label in labels if is_language(label, code)]
        return max(fitting, key=lambda label: same_code(label, code), default=None)

    seen: set[str] = set()
    for unit in _tmx_units(file):
        texts = {
            variant.attributes.get("lang", ""): _plain(segment)
            for variant in unit.elements("tuv")
            for segment in variant.elements("seg")
        }
        seen.update(texts)
        source, target = best(tuple(texts), file.source), best(tuple(texts), file.target)
        if source and target and source != target and texts[source] and texts[target]:
            yield texts[source], texts[target]
    if seen and not all(best(tuple(seen), code) for code in (file.source, file.target)):
        raise file.wrong_languages(", ".join(sorted(seen)), 1)


def _tmx_units(file: _File) -> Iterator[Element]:
    parser = Parser(file.path, detach="tu")
    while chunk := file.stream.read(1 << 20):
        yield from parser.feed(chunk)
    yield from parser.feed(b"", final=True)
    parser.root("tmx")


def _plain(element: Element) -> str:
    """The text of a segment, with its placeholders but without its formatting codes."""

    def parts(parent: Element) -> Iterator[str]:
        for child in parent.children:
            if isinstance(child, str):
                yield child
            elif child.name in ("ph", "x"):
                named = child.attributes
                code = child.text() or named.get("equiv-text") or named.get("equiv", "")
                yield "" if code.startswith("<") else code
            elif child.name not in ("bpt", "ept", "it", "ut"):
                yield from parts(child)

    return "".join(parts(element)).strip()


READERS: dict[str, Callable[[_File], Iterator[Pair]]] = {
    ".tmx": _tmx,
    ".tsv": partial(_table, tabs=True),
    ".csv": partial(_table, tabs=False),
    ".po": _po,
    **dict.fromkeys((".xlf", ".xliff"), _xliff),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
}
