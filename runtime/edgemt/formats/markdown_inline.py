"""The inside of a Markdown paragraph, heading or table cell."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from markdown_it import MarkdownIt, rules_inline
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

from edgemt.formats.html_reader import HtmlReader
from edgemt.formats.job import Job
from edgemt.formats.markdown_callouts import callout
from edgemt.formats.markdown_writer import EMPHASIS, LINK, escape, spellings
from edgemt.formats.pieces import Kind, Piece, changed, collapse, split_objects, translate_pieces

MAX_LEVELS = 40

_Rule = Callable[[StateInline, bool], bool]

# Common extensions that must not be escaped or translated. The group names their kind.
_EXTENSION = re.compile(
    r"(?P<fixed>(?:\A\[[ xX]\](?=\s)"  # Task.
    r"|(?<![^\n])(?:\[\^[^][\s]+\]:|:::+[\w-]*))\s*"  # Footnote text, container.
    r"|\{[#:][^{}\n]*\}\Z)"  # Heading id.
    r"|(?P<point>\[\^[^][\s]+\])"  # Footnote mark.
    r"|(?P<object>\{\{[^{}]*\}\}|\{%[^{}]*%\}|\[\[[^][\n]+\]\](?![(\[])"  # Template, wiki link.
    r"|\$\$[^$]+\$\$|\$[^\s$\d][^$\n]*(?<!\s)\$(?!\d))"  # Formula.
)
_BARE_URL = re.compile(r"(\b(?:https?://|www\.)[!-;=?-~]*[A-Za-z0-9/_=#-])")
_LINE_END = re.compile(r" *\\?\n[ \t]*")
_TITLE = re.compile(r"""(?<=\s)("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')(?=\s*+\)?\s*+\Z)""")


def make_parser() -> MarkdownIt:
    """A parser that leaves inline content for later, and then notes where its tokens end."""
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_LEVELS}).enable(["table", "strikethrough"])
    parser.core.ruler.disable(["inline", "text_join"])
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.block.ruler.after("fence", "callout", callout, {"alt": ["paragraph", "blockquote"]})
    parser.inline.ruler.before("link", "extension", _extension)
    parser.inline.ruler.at("backticks", _noting_end(rules_inline.backtick))
    for name in ("link", "image", "autolink"):
        parser.inline.ruler.at(name, _noting_end(getattr(rules_inline, name)))
    return parser


def _noting_end(rule: _Rule) -> _Rule:
    def noting(state: StateInline, silent: bool) -> bool:
        count = len(state.tokens)
        matched = rule(state, silent)
        if len(state.tokens) > count:
            state.tokens[-1].meta["end"] = state.pos
        return matched

    return noting


def _extension(state: StateInline, silent: bool) -> bool:
    found = _EXTENSION.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            state.push("extension", "", 0).meta = {"end": found.end(), "kind": found.lastgroup}
        state.pos = found.end()
    return bool(found)


class InlineTranslator:
    def __init__(self, parser: MarkdownIt, env: EnvType, html: HtmlReader, job: Job) -> None:
        self._parser, self._env, self._html, self._job = parser, env, html, job

    def translate(self, content: str) -> str:
        original = list(self._pieces(content))
        pieces = translate_pieces(original, self._job)
        if not changed(pieces):
            return "".join(piece.raw for piece in pieces)
        # Whether * and _ emphasize depends on their neighbours, so ask the parser.
        for text, emphasis in spellings(_keep_labels(original, pieces)):
            if emphasis == [token.tag for token in self._parse(text) if token.tag in EMPHASIS]:
                break
        return text

    def translate_title(self, link_end: str) -> str:
        """Translates the title in the end of a link, or in a link's definition."""

        def title(found: re.Match[str]) -> str:
            quote, text = found[0][0], collapse(unescapeAll(found[0][1:-1]))
            if (translation := self._job.text(text)) == text:
                return found[0]
            return quote + escape(translation).replace(quote, f"\\{quote}") + quote

        return _TITLE.sub(title, link_end) if self._html.translating else link_end

    def _parse(self, content: str) -> list[Token]:
        return self._parser.inline.parse(content, self._parser, self._env, [])

    def _pieces(self, content: str) -> Iterator[Piece]:
        tokens = iter(self._parse(content))
        start = 0
        for token in tokens:
            if token.markup == "autolink":
                _, token = next(tokens), next(tokens)
            end = _end_of(token, content, start)
            raw = content[start:end]
            if token.type == "html_inline":
                pieces, rest = self._html.read(raw)
                yield from [Piece("object", raw)] if rest else pieces
            elif token.type == "link_open":
                yield Piece("open", raw, name=LINK)
            elif token.type == "link_close" and token.markup != "autolink":
                yield Piece("close", self.translate_title(raw), name=LINK)
            elif self._html.translating:
                yield from self._plain_pieces(token, raw)
            else:
                yield Piece("object", raw)
            start = end

    def _plain_pieces(self, token: Token, raw: str) -> Iterator[Piece]:
        if token.type == "text":
            yield from (replace(p, text=collapse(p.text)) for p in split_objects(raw, _BARE_URL))
        elif token.type in ("text_special", "softbreak"):
            yield Piece("text", raw, collapse(token.content or " "))
        elif token.tag in EMPHASIS:
            yield Piece("open" if token.nesting > 0 else "close", raw, name=f"*{token.tag}")
        elif token.type == "image":
            yield Piece("object", self._image(token, raw))
        else:
            kind: Kind = "break" if token.type == "hardbreak" else token.meta.get("kind", "object")
            yield Piece(kind, raw)

    def _image(self, token: Token, raw: str) -> str:
        label, end = token.content, raw[len(token.content) + 2 :]
        text = collapse("".join(" " if c.tag == "br" else c.content for c in token.children or ()))
        end = self.translate_title(end)
        if (translation := self._job.text(text)) == text:
            return f"![{label}{end}"
        return f"![{escape(translation)}" + (f"][{label}]" if end in ("]", "][]") else end)


def _end_of(token: Token, content: str, start: int) -> int:
    if "end" in token.meta:
        return int(token.meta["end"])
    if token.tag == "br" and (line_end := _LINE_END.match(content, start)):
        return line_end.end()
    return start + (1 if token.type == "link_open" else len(token.markup or token.content))


def _keep_labels(original: list[Piece], translated: list[Piece]) -> list[Piece]:
    """A link like [text] finds its address by its text, so the old text stays as its label."""
    ends: dict[int, Piece] = {}
    start = 0
    for index, piece in enumerate(original):
        if piece.name == LINK and piece.kind == "open":
            start = index + 1
        elif piece.name == LINK and piece.raw in ("]", "][]"):
            label = collapse("".join(inner.raw for inner in original[start:index]))
            ends[id(piece)] = replace(piece, raw=f"][{label}]")
    return [ends.get(id(piece), piece) for piece in translated]
