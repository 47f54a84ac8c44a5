"""XLIFF 1.2 and 2.x: gives a target to each unit that lacks one."""

from collections.abc import Iterator
from dataclasses import dataclass

from edgemt.formats.attributes import with_attribute
from edgemt.formats.bilingual import keeps_translations
from edgemt.formats.job import Job, malformed
from edgemt.formats.languages import is_language
from edgemt.formats.pieces import Kind, Piece, changed, render, split_choices, translate_pieces
from edgemt.formats.xml_tree import Document, Element

_PAIRED = ("g", "pc", "mrk")
# Halves of a pair that stand as elements of their own.
_HALVES: dict[str, Kind] = {
    **dict.fromkeys(("bpt", "bx", "sc", "sm"), "open"),
    **dict.fromkeys(("ept", "ex", "ec", "em"), "close"),
    "it": "point",
}

_Edit = tuple[int, int, str]


@dataclass(frozen=True, slots=True)
class Unit:
    """A `trans-unit` of version 1.2, or a `segment` of version 2."""

    element: Element
    source: Element
    target: Element | None
    translatable: bool

    @property
    def state(self) -> str:
        holder = self.element if self.element.name == "segment" else self.target
        return holder.attributes.get("state", "") if holder else ""

    @property
    def is_translated(self) -> bool:
        if not self.target or not (self.target.text().strip() or self.target.elements()):
            return False
        is_copy = self.target.text() == self.source.text()
        return not (is_copy and self.state in ("new", "needs-translation", "initial"))


@dataclass(frozen=True, slots=True)
class Section:
    """The element that names the languages, and the units in it."""

    element: Element
    source: str
    target: str
    target_attribute: str
    units: list[Unit]


def sections(root: Element, name: object) -> Iterator[Section]:
    if "srcLang" in root.attributes:
        holders, source, target = [root], "srcLang", "trgLang"
    else:
        holders, source, target = root.elements("file"), "source-language", "target-language"
    for holder in holders:
        named = holder.attributes
        units = list(_units(holder, True, name))
        # Version 1.2 may name the language on each target instead.
        on_targets = (unit.target.attributes.get("lang", "") for unit in units if unit.target)
        language = named.get(target) or next(on_targets, "")
        yield Section(holder, named.get(source, ""), language, target, units)


def _units(element: Element, translatable: bool, name: object) -> Iterator[Unit]:
    if "translate" in element.attributes:
        translatable = element.attributes["translate"] != "no"
    if element.name in ("trans-unit", "segment"):
        source = element.find("seg-source") or element.find("source")
        if not source:
            raise malformed(name, element.line, f"this <{element.name}> needs a <source>.")
        yield Unit(element, source, element.find("target"), translatable)
    for child in element.elements("file", "body", "group", "unit", "trans-unit", "segment"):
        yield from _units(child, translatable, name)


def rewrite(data: bytes, job: Job) -> bytes:
    document = Document(data, job.name, "xliff")
    edits: list[_Edit] = []
    for section in sections(document.root, job.name):
        keep = not any(unit.is_translated for unit in section.units) or keeps_translations(
            section.target, section.source, job, section.element.line
        )
        for unit in section.units:
            if unit.translatable and not (keep and unit.is_translated):
                edits += _fill(document, unit, job)
        if not (keep and is_language(section.target, job.target)):
            edits.append(_set(document, section.element, section.target_attribute, job.target))
    return document.spliced(edits).encode()


def _set(document: Document, element: Element, attribute: str, value: str) -> _Edit:
    tag = with_attribute(document.start_tag(element), attribute, value)
    return element.start, document.inner_start(element), tag


def _fill(document: Document, unit: Unit, job: Job) -> Iterator[_Edit]:
    original = unit.target if unit.target and unit.is_translated else unit.source
    pieces = translate_pieces(_pieces(document, original), job)
    if original is unit.target and not changed(pieces) and "lang" not in original.attributes:
        return
    prefix = document.prefix(unit.target or unit.source)
    tag = document.start_tag(unit.target) if unit.target else f"<{prefix}target>"
    if tag.endswith("/>"):
        tag = tag[:-2] + ">"
    if unit.target and "lang" in unit.target.attributes:
        tag = with_attribute(tag, "xml:lang", job.target)
    if "space" in unit.source.attributes:
        tag = with_attribute(tag, "xml:space", unit.source.attributes["space"])
    if unit.element.name == "trans-unit":
        tag = with_attribute(tag, "state", "needs-review-translation")
    elif unit.state:
        yield _set(document, unit.element, "state", "translated")
    content = render(pieces, document.escape)
    target = f"{tag}{content}</{prefix}target>"
    if unit.target:
        yield unit.target.start, document.end(unit.target), target
    else:
        before = document.data[unit.element.start : unit.source.start]
        end = document.end(unit.source)
        yield end, end, before[len(before.rstrip()) :].decode() + target


def _pieces(document: Document, element: Element) -> Iterator[Piece]:
    for child in element.children:
        if isinstance(child, str):
            yield from split_choices(child, document.escape)
            continue
        named = child.attributes
        protected = named.get("translate") == "no" or named.get("mtype") == "protected"
        if child.name in _PAIRED and child.children and not protected:
            is_segment = named.get("mtype") == "seg"
            yield Piece("fixed" if is_segment else "open", document.start_tag(child))
            yield from _pieces(document, child)
            yield Piece("fixed" if is_segment else "close", document.end_tag(child))
        elif child.name in _HALVES:
            pair = named.get("startRef") or named.get("rid") or named.get("id", "")
            kind: Kind = "code" if protected else _HALVES[child.name]
            yield Piece(kind, document.raw(child), name=f"#{pair}")
        else:
            yield Piece("object", document.raw(child))
