"""Teaches the parser callouts: MkDocs admonitions and tabs, `:::` containers and alerts."""

import re

from markdown_it.rules_block import StateBlock

# A marker line. Its one group, if any, is the title.
_INDENTING = re.compile(r'(?:!!!|\?\?\?\+?|===[+!]*(?= +"))(?= *[\w"])[\w -]*+(?:"(.*)")?')
_FLAT = re.compile(
    r":::++ *+[\w.-]*+(?:\[(.*)\]| ++([^{}]*[^{} ]))? *+(?:\{.*)?|\[![A-Za-z]+\][+-]?(?: ++(.*))?"
)


def callout(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Makes a block of a marker line, so that it never joins the text around it."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]]
    found = _INDENTING.fullmatch(line.rstrip()) or _FLAT.fullmatch(line.rstrip())
    if not found or state.is_code_block(start):
        return False
    if silent:
        return True
    state.push("callout_open", "", 1).map = [start, start + 1]
    if found.lastindex:
        title = state.push("inline", "", 0)
        title.content, title.map = found[found.lastindex].strip(), [start, start + 1]
        title.meta["tail"] = len(line) - found.end(found.lastindex)
    state.line = _read_body(state, start, end) if found.re is _INDENTING else start + 1
    state.push("callout_close", "", -1)
    return True


def _read_body(state: StateBlock, start: int, end: int) -> int:
    """Parses the lines indented below a marker, and gives the line after them."""
    indent, stop = state.sCount[start] + 4, start + 1
    while stop < end and (state.isEmpty(stop) or state.sCount[stop] >= indent):
        stop += 1
    outer = state.blkIndent, state.lineMax
    state.blkIndent, state.lineMax = indent, stop
    state.md.block.tokenize(state, start + 1, stop)
    state.blkIndent, state.lineMax = outer
    return stop
