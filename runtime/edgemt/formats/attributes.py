"""Changing an attribute inside an HTML or XML start tag, and nothing else in it."""

import re

_NAME = re.compile(r"<[^\s/>]+")
_ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")


def escape(text: str, ascii_only: bool = False) -> str:
    """Text for HTML or XML. `ascii_only` is for files that declare another encoding than UTF-8."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = text.replace("\r", "&#13;")
    return text.encode("ascii", "xmlcharrefreplace").decode() if ascii_only else text


def with_attribute(tag: str, name: str, value: str, ascii_only: bool = False) -> str:
    """`tag` with the attribute set to `value`. A new attribute goes last."""
    opening = _NAME.match(tag)
    assert opening, tag
    start = end = opening.end()
    written, quote = f" {name}", '"'
    for found in _ATTRIBUTE.finditer(tag, start):
        start = end = found.end()
        if found[1].lower() == name.lower():
            start, written = found.start(), found[1]
            quote = "'" if (found[2] or "").startswith("'") else '"'
            break
    value = escape(value, ascii_only).replace(quote, "&quot;" if quote == '"' else "&#39;")
    return f"{tag[:start]}{written}={quote}{value}{quote}{tag[end:]}"
