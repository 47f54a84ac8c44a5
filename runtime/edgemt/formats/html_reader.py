"""Turns HTML into pieces, and translates the attributes that a reader sees on the way."""

import html
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import accumulate

from edgemt.formats.attributes import with_attribute
from edgemt.formats.job import Job
from edgemt.formats.pieces import Kind, Piece, collapse


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_ENDS_PARAGRAPH = _names(
    "address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre search "
    "section table td th tr ul xmp"
)
# Any other element, an unknown one too, is part of a sentence, as it is in a browser.
_BLOCKS = _ENDS_PARAGRAPH | _names(
    "area audio base body button canvas caption col colgroup datalist desc frame frameset head "
    "html iframe legend link meta noframes noscript object optgroup option select style summary "
    "tbody template text textarea tfoot thead title video"
)
_VOID = _names("area base br col embed frame hr img input link meta param source track wbr")
_CODE = _names("code kbd math pre rp rt samp script style textarea tt var xmp")
# The start tags that end an element whose own end tag was left out.
_ENDED_BY = {
    "p": _ENDS_PARAGRAPH,
    "li": _names("li"),
    "option": _names("option optgroup"),
    "tr": _names("tr tbody tfoot"),
    "head": _names("body"),
    **dict.fromkeys(("dt", "dd"), _names("dt dd")),
    **dict.fromkeys(("td", "th"), _names("td th tr tbody tfoot")),
}
_SEEN_ATTRIBUTES = _names(
    "abbr alt aria-description aria-label aria-placeholder aria-roledescription aria-valuetext "
    "label placeholder summary title"
)
_SEEN_META = re.compile(r"(og:|twitter:)?(description|title|image:alt)|keywords")


@dataclass(frozen=True, slots=True)
class _Open:
    name: str
    translate: bool


@dataclass(frozen=True, slots=True)
class _Token:
    kind: str
    position: tuple[int, int]
    name: str = ""
    attributes: tuple[tuple[str, str | None], ...] = ()


class _Tokenizer(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tokens: list[_Token] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tokens.append(_Token("start", self.getpos(), tag, tuple(attrs)))
        if tag in ("textarea", "title", "xmp"):
            self.set_cdata_mode(tag)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tokens.append(_Token("empty", self.getpos(), tag, tuple(attrs)))

    def handle_endtag(self, tag: str) -> None:
        self.tokens.append(_Token("end", self.getpos(), tag))

    def handle_data(self, data: str) -> None:
        self.tokens.append(_Token("text", self.getpos()))

    def handle_comment(self, data: str) -> None:
        self.tokens.append(_Token("other", self.getpos()))

    def handle_decl(self, decl: str) -> None:
        self.handle_comment(decl)

    handle_pi = unknown_decl = handle_comment


class HtmlReader:
    """Remembers the open elements between calls, since Markdown holds its HTML in fragments."""

    def __init__(self, job: Job) -> None:
        self.ascii_only = False
        self._job = job
        self._language = job.source or ""
        self._open = [_Open("", True)]
        self._counts: Counter[str] = Counter()

    @property
    def translating(self) -> bool:
        return self._open[-1].translate

    def read(self, text: str) -> tuple[list[Piece], str]:
        """The pieces of `text`, and the rest of it from a tag or comment that never ends."""
        tokenizer = _Tokenizer()
        # The added line end flushes the last text. `close` would too, but takes quadratic time
        # on unfinished tags. Some versions of the parser assert on a malformed "<![".
        with suppress(AssertionError):
            tokenizer.feed(text + "\n")
        line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        positions = [token.position for token in tokenizer.tokens] + [tokenizer.getpos()]
        offsets = [line_starts[line - 1] + column for line, column in positions]
        offsets[0] = 0
        pieces = [
            self._piece(token, raw)
            for token, start, end in zip(tokenizer.tokens, offsets, offsets[1:], strict=False)
            if (raw := text[start:end])
        ]
        return pieces, text[offsets[-1] :]

    def _piece(self, token: _Token, raw: str) -> Piece:
        if token.kind == "text" and self.translating:
            return Piece("text", raw, collapse(html.unescape(raw)))
        if token.kind in ("text", "other"):
            return Piece("point" if token.kind == "other" else "object", raw)
        if token.kind == "end":
            return Piece(self._end(token.name), raw, name=token.name)
        while token.name in _ENDED_BY.get(self._open[-1].name, ()):
            self._pop()
        attributes = {name: value or "" for name, value in reversed(token.attributes)}
        outside = self.translating
        inside = self._wants_translation(token.name, attributes)
        if inside:
            raw = self._translate_attributes(raw, token.name, attributes)
        is_empty = token.kind == "empty" or token.name in _VOID
        if not is_empty:
            inside = inside and (token.name not in _CODE or attributes.get("translate") == "yes")
            self._open.append(_Open(token.name, inside))
            self._counts[token.name] += 1

        kind: Kind
        if token.name in _BLOCKS or (inside and not outside):
            kind = "fixed"
        elif not outside:
            kind = "object"
        elif is_empty:
            kind = (
                "break"
                if token.name == "br"
                else "point"
                if token.name in ("a", "wbr")
                else "object"
            )
        else:
            kind = "open" if inside else "code"
        return Piece(kind, raw, name=token.name)

    def _end(self, name: str) -> Kind:
        if not self._counts[name]:
            return "fixed"
        while (closed := self._pop()).name != name:
            pass
        if name in _BLOCKS or (closed.translate and not self.translating):
            return "fixed"
        return "close" if self.translating else "object"

    def _pop(self) -> _Open:
        self._counts[self._open[-1].name] -= 1
        return self._open.pop()

    def _wants_translation(self, name: str, attributes: dict[str, str]) -> bool:
        if "translate" in attributes:
            return attributes["translate"].lower() != "no"
        language = attributes.get("lang", "")
        is_quotation = (
            name not in _BLOCKS and language and self._language and not self._is_source(language)
        )
        is_marked = "notranslate" in attributes.get("class", "").split()
        return self.translating and not is_quotation and not is_marked

    def _is_source(self, language: str) -> bool:
        return language.lower().split("-")[0] == self._language.lower().split("-")[0]

    def _translate_attributes(self, tag: str, name: str, attributes: dict[str, str]) -> str:
        seen = set(_SEEN_ATTRIBUTES)
        if name == "input" and attributes.get("type", "").lower() in ("button", "reset", "submit"):
            seen.add("value")
        meta_name = attributes.get("name") or attributes.get("property", "")
        if name == "meta" and _SEEN_META.fullmatch(meta_name.lower()):
            seen.add("content")
        for attribute, value in attributes.items():
            translation = value
            if attribute in ("lang", "xml:lang"):
                self._language = self._language or value
                if name == "html" or self._is_source(value):
                    translation = self._job.target
            elif attribute in seen:
                text = collapse(value)
                translation = value if (new := self._job.text(text)) == text else new
            if translation != value:
                tag = with_attribute(tag, attribute, translation, self.ascii_only)
        return tag
