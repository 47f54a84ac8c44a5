"""The paragraphs of a Word document. Runs that differ from the main formatting become tags."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from edgemt.formats.attributes import with_attribute
from edgemt.formats.job import Job
from edgemt.formats.pieces import Kind, Piece, changed, translate_pieces
from edgemt.formats.xml_tree import Document, Element

_WRAPPERS = ("bdo", "customXml", "dir", "hyperlink", "ins", "moveTo", "sdt", "smartTag")
# Word's notes to itself. They split words, and it makes them anew.
_NOISE = ("proofErr", "lastRenderedPageBreak", "softHyphen", "rPr")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("br", "cr"), "break"),
    **dict.fromkeys(("pPr", "tab", "ptab", "footnoteRef", "endnoteRef", "annotationRef"), "fixed"),
    **dict.fromkeys(
        ("AlternateContent", "drawing", "fldSimple", "oMath", "object", "pict", "ruby", "sym"),
        "object",
    ),
    "oMathPara": "fixed",
}
_PROOFING = ("lang", "noProof")
_FIELD = "field"
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "e", "er", "re", "ère", "ème", "º", "ª")


@dataclass(frozen=True, slots=True)
class _Item:
    """Pieces that stay together. Only the text of a run has a `look`."""

    pieces: list[Piece]
    look: str | None = None  # The run's properties, less those that a reader cannot see.
    field_mark: str = ""  # "begin", "separate" or "end".
    field_code: str = ""

    @property
    def raw(self) -> str:
        return "".join(piece.raw for piece in self.pieces)


class PartTranslator:
    """A tag's `name` is the run properties of the text inside it, unless it marks a field."""

    def __init__(self, document: Document, job: Job) -> None:
        self._document, self._job = document, job
        self._w = document.prefix(document.root)
        self._rewritten: dict[Element, str] = {}

    def translate(self) -> str:
        return self._document.spliced(self._edits(self._document.root))

    def _edits(self, parent: Element) -> Iterator[tuple[int, int, str]]:
        document = self._document
        for element in parent.elements():
            if element.name == "p" and element.namespace == document.root.namespace:
                yield element.start, document.end(element), self._paragraph(element)
            elif element.name == "docPr":
                yield element.start, document.inner_start(element), self._picture_tag(element)
            else:
                yield from self._edits(element)

    def _with_translations(self, element: Element) -> str:
        """The element as written, but with the text boxes and pictures in it translated."""
        return self._document.spliced(self._edits(element), element)

    def _picture_tag(self, element: Element) -> str:
        tag = self._document.start_tag(element)
        for name in ("descr", "title"):
            text = element.attributes.get(name, "")
            if (translation := self._job.text(text)) != text:
                tag = with_attribute(tag, name, translation)
        return tag

    def _paragraph(self, paragraph: Element) -> str:
        if paragraph not in self._rewritten:  # Or nested text boxes would take exponential time.
            properties, pieces = self._content(paragraph)
            pieces = translate_pieces(pieces, self._job)
            self._rewritten[paragraph] = (
                self._write(paragraph, properties, pieces)
                if changed(pieces)
                else self._with_translations(paragraph)
            )
        return self._rewritten[paragraph]

    def _write(self, paragraph: Element, properties: str, pieces: list[Piece]) -> str:
        parts, styles = [self._document.start_tag(paragraph)], [properties]
        for piece in pieces:
            if piece.kind == "open" and piece.name != _FIELD:
                styles.append(piece.name)
            elif piece.kind == "close" and piece.name != _FIELD:
                styles.pop()
            parts.append(
                self._text_run(styles[-1], piece.text) if piece.kind == "new" else piece.raw
            )
        return "".join(parts) + self._document.end_tag(paragraph)

    def _run(self, properties: str, content: str) -> str:
        return f"<{self._w}r>{properties}{content}</{self._w}r>"

    def _text_run(self, properties: str, text: str) -> str:
        text = self._document.escape(text)
        return self._run(properties, f'<{self._w}t xml:space="preserve">{text}</{self._w}t>')

    def _content(self, parent: Element) -> tuple[str, list[Piece]]:
        """The run properties that most of the text has, and the pieces."""
        items = _lower_ordinals(_join_fields(self._items(parent)))
        weights: Counter[str] = Counter()
        for item in items:
            if item.look is not None:
                weights[item.look] += len(item.pieces[0].text)
        current = main = max(weights, key=weights.__getitem__, default="")
        pieces: list[Piece] = []
        for item in [*items, _Item([], main)]:
            is_point = item.look is None and item.pieces[0].kind == "point"
            look = current if is_point else main if item.look is None else item.look
            if look != current and current != main:
                pieces.append(Piece("close", "", name=current))
            if look != current and look != main:
                pieces.append(Piece("open", "", name=look))
            current = look
            pieces += item.pieces
        return main, pieces

    def _items(self, parent: Element) -> Iterator[_Item]:
        for element in parent.elements():
            if element.name == "r":
                yield from self._run_items(element)
            elif element.name in _WRAPPERS:
                yield _Item(self._wrapper(element))
            elif element.name not in _NOISE and not _is_settings(element, parent):
                kind = _KINDS.get(element.name, "point")
                yield _Item([Piece(kind, self._with_translations(element))])

    def _wrapper(self, element: Element) -> list[Piece]:
        document = self._document
        holder = element.find("sdtContent") or element
        settings = [child for child in holder.elements() if _is_settings(child, holder)]
        start = document.end(settings[-1]) if settings else document.inner_start(holder)
        if not holder.elements():
            return [Piece("point", document.raw(element))]
        look, inner = self._content(holder)
        opening = document.data[element.start : start].decode()
        closing = document.data[holder.inner_end : document.end(element)].decode()
        return [Piece("open", opening, name=look), *inner, Piece("close", closing, name=look)]

    def _run_items(self, run: Element) -> Iterator[_Item]:
        document = self._document
        settings = run.find("rPr")
        properties = document.raw(settings) if settings else ""
        visible = [s for s in settings.elements() if s.name not in _PROOFING] if settings else []
        look = "".join(map(document.raw, visible))
        look = look and f"<{self._w}rPr>{look}</{self._w}rPr>"
        for element in run.elements():
            if element.name in _NOISE:
                continue
            raw = self._run(properties, self._with_translations(element))
            if element.name in ("t", "noBreakHyphen"):
                text = element.text() if element.name == "t" else "\u2011"
                yield _Item([Piece("text", raw, text)], look)
            else:
                yield _Item(
                    [Piece(_KINDS.get(element.name, "point"), raw)],
                    field_mark=element.attributes.get("fldCharType", ""),
                    field_code=element.text() if element.name == "instrText" else "",
                )


def _is_settings(element: Element, parent: Element) -> bool:
    return parent.name != "p" and element.name == f"{parent.name}Pr"


def _lower_ordinals(items: list[_Item]) -> list[_Item]:
    """Gives the raised end of "1st" its number's look: the translation may have no such end."""
    for index in range(1, len(items)):
        number, item = items[index - 1 : index + 1]
        if (
            "superscript" in (item.look or "")
            and item.pieces[0].text.strip() in _ORDINAL_ENDINGS
            and number.pieces[-1].text[-1:].isdigit()
        ):
            items[index] = replace(item, look=number.look)
    return items


def _join_fields(items: Iterator[_Item]) -> list[_Item]:
    """Makes an object of each field, since Word computes its text. A link's text is translated."""
    result: list[_Item] = []
    begins: list[int] = []
    for item in items:
        if item.field_mark == "begin":
            begins.append(len(result))
        result.append(item)
        if item.field_mark == "end" and begins:
            begin = begins.pop()
            if not begins:
                result[begin:] = _field(result[begin:])
    # What is left are the marks of fields that span paragraphs, such as a table of contents.
    return [
        _Item([Piece("fixed", item.raw)]) if item.field_mark or item.field_code else item
        for item in result
    ]


def _field(items: list[_Item]) -> list[_Item]:
    marks = [item.field_mark for item in items]
    code = "".join(item.field_code for item in items).strip()
    if not (code.startswith("HYPERLINK") and "separate" in marks):
        return [_Item([Piece("object", "".join(item.raw for item in items))])]
    start = marks.index("separate") + 1
    return [
        _Item([Piece("open", "".join(item.raw for item in items[:start]), name=_FIELD)]),
        *items[start:-1],
        _Item([Piece("close", items[-1].raw, name=_FIELD)]),
    ]
