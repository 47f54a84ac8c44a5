"""Markdown: finds each block's text in the file, and puts its translation in the same place."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from markdown_it.token import Token
from markdown_it.utils import EnvType

from edgemt.files import decode
from edgemt.formats.html_reader import HtmlReader
from edgemt.formats.job import Job, split_lines, too_deep
from edgemt.formats.markdown_inline import MAX_LEVELS, InlineTranslator, make_parser
from edgemt.formats.webpage import translate_html

_FRONT_MATTER = re.compile(
    r"\ufeff?(?:(---|\+\+\+)[ \t]*(?>\r\n?|\n)(?![ \t]*[\r\n])"
    r".*?(?<=[\r\n])(?:\1|\.\.\.)[ \t]*(?:\r\n?|\n|\Z))?",
    re.DOTALL,
)


def rewrite(data: bytes, job: Job) -> bytes:
    text = decode(data, job.name)
    front = found[0] if (found := _FRONT_MATTER.match(text)) else ""
    body = text[len(front) :]
    lines = split_lines(body.replace("\0", "\ufffd"))
    starts = [0, *accumulate(map(len, lines))]
    parser, html = make_parser(), HtmlReader(job)
    env: EnvType = {}
    tokens = parser.parse(body, env)
    if deep := next((t.map for t in tokens if t.level >= MAX_LEVELS - 1 and t.map), None):
        raise too_deep(job.name, front.count("\n") + deep[0] + 1, MAX_LEVELS)
    inline = InlineTranslator(parser, env, html, job)

    edits = []
    for reference in env.get("references", {}).values():
        last = reference["map"][1] - 1
        if reference["title"]:
            edits.append((starts[last], starts[last + 1], inline.translate_title(lines[last])))
    for token, content, spans in _blocks(tokens, lines, starts):
        if token.type == "html_block":
            pieces, rest = html.read(content)
            translation = translate_html(pieces, html, job) + rest
        else:
            translation = inline.translate(content)
        if translation != content:
            joints = [body[end:start] for (_, end), (start, _) in pairwise(spans)]
            edits.append((spans[0][0], spans[-1][1], _join(translation.split("\n"), joints)))

    parts, position = [front], 0
    for start, end, replacement in sorted(edits):
        parts += [body[position:start], replacement]
        position = end
    return "".join([*parts, body[position:]]).encode()


def _blocks(
    tokens: list[Token], lines: list[str], starts: list[int]
) -> Iterator[tuple[Token, str, list[tuple[int, int]]]]:
    """Each token that holds text, that text, and where each line of it lies in the file."""
    column = 0  # How far a table row has been read.
    for before, token in pairwise([Token("", "", 0), *tokens]):
        if token.type == "tr_open":
            column = 0
        if token.type not in ("inline", "html_block") or not token.map or not token.content:
            continue
        first = token.map[0]
        if before.type in ("th_open", "td_open"):
            cell = token.content.replace("|", "\\|")
            column = lines[first].index(cell, column) + len(cell)
            yield token, cell, [(starts[first] + column - len(cell), starts[first] + column)]
            continue
        found, spans = [], []
        for number, part in enumerate(token.content.removesuffix("\n").split("\n"), first):
            line = lines[number].rstrip("\r\n")
            if part not in line:
                part = part.lstrip(" ")  # The parser has turned a tab of the indent into spaces.
            start = starts[number] + line.rindex(part, 0, len(line) - token.meta.get("tail", 0))
            found.append(part)
            spans.append((start, start + len(part)))
        yield token, "\n".join(found), spans


def _join(lines: list[str], joints: list[str]) -> str:
    """Puts back what stood between lines: the line end, and the marks of lists and quotes."""
    if len(joints) != len(lines) - 1:
        joints = [max(joints, key=len)] * (len(lines) - 1)
    return "".join(line + joint for line, joint in zip(lines, [*joints, ""], strict=True))
