"""Parallel text in CSV and TSV files, as spreadsheets and people save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from statistics import mode

from edgemt.formats.columns import find_columns
from edgemt.formats.job import malformed
from edgemt.formats.languages import known_language

_SAMPLE_LINES = 200
_HEADER_ROWS = 10
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')

_Row = tuple[int, list[str]]  # With the number of its first line.


def read_table(
    lines: Iterator[str], name: object, source: str, target: str, *, tabs: bool
) -> Iterator[tuple[str, str]]:
    sample = list(islice(lines, _SAMPLE_LINES))
    if sample and (hint := re.fullmatch(r'"?sep=(.)"?[\r\n]*', sample[0])):
        delimiter, sample[0] = hint[1], "\n"
    else:
        delimiter = _delimiter(sample, name, source, target, tabs)
    if delimiter == "\t" and not _is_quoted(sample):
        rows = _literal_rows(chain(sample, lines))
    else:
        is_padded = any(f'{delimiter} "' in line for line in sample)
        rows = _quoted_rows(chain(sample, lines), delimiter, is_padded, name)
    rows = (row for row in rows if not _is_filler(row[1]))
    head = list(islice(rows, _HEADER_ROWS))
    if not head:
        return
    skipped, columns = _header(head, name, source, target)
    width = len(head[skipped - 1][1]) if skipped else max(2, mode(len(cells) for _, cells in head))
    for line, cells in chain(head[skipped:], rows):
        is_wide = any(map(str.strip, cells[width:]))
        if is_wide and delimiter != "\t" and any(cell.startswith(" ") for cell in cells):
            problem = f"this row has too many cells. Put text that holds {delimiter!r} in quotes."
            raise malformed(name, line, problem)
        text, translation = (cells[i].strip() if i < len(cells) else "" for i in columns)
        if len(cells) == 1 and columns[1] == 0:
            text, translation = translation, ""  # A lone cell is a term, whatever the order.
        if text:
            yield text, translation


def _is_filler(cells: list[str]) -> bool:
    """An empty row, or a comment."""
    return not "".join(cells[1:]).strip() and "".join(cells).strip()[:2] in ("", "# ")


def _delimiter(sample: list[str], name: object, source: str, target: str, tabs: bool) -> str:
    """The one that gives a header, or else splits the most rows, or else the most rows in two."""
    if tabs and any("\t" in line for line in sample):
        return "\t"
    scores = {}
    for delimiter in "\t,;":
        try:
            rows = [row for row in csv.reader(sample, delimiter=delimiter) if len(row) > 1]
        except csv.Error:
            rows = []
        if any(find_columns(row, source, target, name, 1) for row in rows[:_HEADER_ROWS]):
            return delimiter
        scores[delimiter] = len(rows), delimiter == "\t", sum(len(row) == 2 for row in rows)
    best, second, _ = sorted(scores, key=scores.__getitem__, reverse=True)
    if tabs or not scores[best][0]:
        return "\t" if tabs else ","
    if scores[best] == scores[second]:
        raise malformed(
            name,
            1,
            f"either {best!r} or {second!r} could separate the columns. "
            f"Add a header such as {source}{best}{target}.",
        )
    return best


def _is_quoted(sample: list[str]) -> bool:
    """Whether a spreadsheet wrote the quotes of a TSV file. Otherwise they are part of the text."""
    text = "".join(sample)
    cells = re.findall(rf"(?<![^\t\r\n])(?:{_QUOTED.pattern}(?![^\t\r\n])|[^\t\r\n]+)", text)
    quoted = [cell for cell in cells if _QUOTED.fullmatch(cell)]
    if any('"' in cell and not _QUOTED.fullmatch(cell) for cell in cells):
        return False
    # A spreadsheet quotes every cell, or those that need it. Two stray quotes have a tab between.
    needs_quotes = any("\n" in cell and "\t" not in cell for cell in quoted)
    return needs_quotes or (len(quoted) == len(cells) > 2)


def _literal_rows(lines: Iterable[str]) -> Iterator[_Row]:
    def unquoted(cell: str) -> str:
        is_escaped = '""' in cell[1:-1] and _QUOTED.fullmatch(cell)
        return cell[1:-1].replace('""', '"') if is_escaped else cell

    for number, line in enumerate(lines, 1):
        yield number, list(map(unquoted, line.rstrip("\r\n").split("\t")))


def _quoted_rows(
    lines: Iterable[str], delimiter: str, is_padded: bool, name: object
) -> Iterator[_Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_padded, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        problem = f'cannot read this row ({error}). Close its quotes, and write "" for one inside.'
        raise malformed(name, line, problem) from None


def _header(
    head: list[_Row], name: object, source: str, target: str
) -> tuple[int, tuple[int, int]]:
    """How many rows come before the pairs, and the columns of the source and the target."""
    for count, (line, cells) in enumerate(head, 1):
        if columns := find_columns(cells, source, target, name, line):
            return count, columns
    line, cells = next((row for row in head if sum(map(bool, row[1])) > 1), head[0])
    if len({known_language(cell.strip()) for cell in cells} - {None}) > 1:
        raise malformed(
            name,
            line,
            f"this looks like a header ({', '.join(cells)}), but not one with both {source} and "
            f"{target}. Check the languages, or put a header with these two above it.",
        )
    return 0, (0, 1)
