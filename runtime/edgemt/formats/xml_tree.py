"""XML as a tree that knows where each element lies in the file. Entities are refused."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn
from xml.parsers import expat

from edgemt.files import decode
from edgemt.formats.attributes import escape
from edgemt.formats.job import MAX_DEPTH, malformed, too_deep

_START_TAG = re.compile(rb"""<(?:[^"'>]++|"[^"]*+"|'[^']*+')*+>""")


@dataclass(slots=True, eq=False)
class Element:
    namespace: str
    name: str
    attributes: dict[str, str]  # By local name.
    line: int
    start: int
    inner_end: int = 0
    children: list["Element | str"] = field(default_factory=list)

    def elements(self, *names: str) -> list["Element"]:
        """The child elements: all of them, or those with one of `names`."""
        found = (child for child in self.children if isinstance(child, Element))
        return [child for child in found if not names or child.name in names]

    def find(self, name: str) -> "Element | None":
        return next(iter(self.elements(name)), None)

    def text(self) -> str:
        return "".join(part if isinstance(part, str) else part.text() for part in self.children)


class Parser:
    """Builds the tree. Elements named `detach` stay out of it, so that a long file can stream."""

    def __init__(self, name: object, detach: str = "") -> None:
        self.encoding = "utf-8"
        self._name, self._detach = name, detach
        self._open = [Element("", "", {}, 1, 0)]
        self._detached: list[Element] = []
        self._expat = parser = expat.ParserCreate(namespace_separator=" ")
        parser.buffer_text = parser.specified_attributes = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = lambda text: self._open[-1].children.append(text)
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._refuse_entity
        parser.XmlDeclHandler = self._declaration

    def feed(self, data: bytes, final: bool = False) -> list[Element]:
        """Reads on, and returns the detached elements that ended in `data`."""
        try:
            self._expat.Parse(data, final)
        except (expat.ExpatError, LookupError, ValueError) as error:
            cause = str(error).partition(": line")[0]
            problem = f"not valid XML: {cause}. Mend it, or export it again as UTF-8."
            raise malformed(self._name, self._expat.CurrentLineNumber, problem) from None
        detached, self._detached = self._detached, []
        return detached

    def root(self, expected: str = "") -> Element:
        [root] = self._open[0].elements()
        if expected and root.name != expected:
            problem = f"expected <{expected}>, found <{root.name}>. Check the file type."
            raise malformed(self._name, root.line, problem)
        return root

    def _declaration(self, _version: str, encoding: str | None, _standalone: int) -> None:
        self.encoding = (encoding or self.encoding).lower()

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        line = self._expat.CurrentLineNumber
        if len(self._open) > MAX_DEPTH:
            raise too_deep(self._name, line)
        namespace, _, name = name.rpartition(" ")
        # A plain attribute wins over an extension's attribute of the same name.
        local = {key.rpartition(" ")[2]: value for key, value in attributes.items()} | attributes
        self._open.append(Element(namespace, name, local, line, self._expat.CurrentByteIndex))

    def _end(self, _name: str) -> None:
        element = self._open.pop()
        element.inner_end = self._expat.CurrentByteIndex
        if element.name == self._detach and len(self._open) > 1:
            self._detached.append(element)
            self._open[-1].children.clear()
        else:
            self._open[-1].children.append(element)

    def _refuse_entity(self, entity: str, *_: object) -> NoReturn:
        problem = f"edgemt does not expand XML entities. Write out the text of {entity!r}."
        raise malformed(self._name, self._expat.CurrentLineNumber, problem)


class Document:
    """A whole UTF-8 file, with the original spelling of each element."""

    def __init__(self, data: bytes, name: object, root: str = "") -> None:
        decode(data, name)
        parser = Parser(name)
        parser.feed(data, final=True)
        self.data = data
        self.root = parser.root(root)
        self.escape = partial(escape, ascii_only=parser.encoding != "utf-8")

    def inner_start(self, element: Element) -> int:
        tag = _START_TAG.match(self.data, element.start)
        assert tag, element
        return tag.end()

    def end(self, element: Element) -> int:
        inner_start = self.inner_start(element)
        if self.data.endswith(b"/>", 0, inner_start):
            return inner_start
        return self.data.index(b">", element.inner_end) + 1

    def start_tag(self, element: Element) -> str:
        return self.data[element.start : self.inner_start(element)].decode()

    def end_tag(self, element: Element) -> str:
        return self.data[element.inner_end : self.end(element)].decode()

    def prefix(self, element: Element) -> str:
        """The namespace prefix with its colon, or nothing."""
        return self.start_tag(element)[1:].split()[0].rstrip("/>").removesuffix(element.name)

    def raw(self, element: Element) -> str:
        return self.data[element.start : self.end(element)].decode()

    def spliced(self, edits: Iterable[tuple[int, int, str]], within: Element | None = None) -> str:
        """The file or one element of it, with each (start, end, text) of `edits` put in."""

        def parts(position: int, limit: int) -> Iterator[str]:
            for start, end, text in sorted(edits):
                yield self.data[position:start].decode() + text
                position = end
            yield self.data[position:limit].decode()

        return "".join(
            parts(within.start, self.end(within)) if within else parts(0, len(self.data))
        )
