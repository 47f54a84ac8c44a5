"""Messages whose author has wrapped a sentence with newlines."""

import re
from collections.abc import Callable

# Indented lines, options, columns and synopses, whose layout means something.
_LAID_OUT = re.compile(r"\A[\s-]|\t|[^.!?\s]  +\S|\A(?i:usage):")
_LABEL = re.compile(r"\S+(?: \S+)?:\s|\S+ [-=] |\w[.)] ")
_WORD = re.compile(r"(?:\{[^{}]*\}|<[^<>]*>|\$t\([^()]*\)|% |[^ ])+")


def translate_unwrapped(message: str, translate: Callable[[str], str]) -> str:
    """Joins the lines of each sentence for `translate`, and wraps the result as wide again."""
    groups: list[list[str]] = []
    for line in message.split("\n"):
        if groups and _runs_on(groups[-1][-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    joined = [" ".join([*map(str.rstrip, group[:-1]), group[-1]]) for group in groups]
    lines = translate("\n".join(joined)).split("\n")
    if len(lines) == len(groups):
        for index, group in enumerate(groups):
            if len(group) > 1:
                is_same = lines[index] == joined[index]
                width = max(map(len, group))
                lines[index] = "\n".join(group) if is_same else _wrap(lines[index], width)
    return "\n".join(lines)


def _runs_on(line: str, following: str) -> bool:
    return (
        following[:1].islower()
        and len(line.split()) > 2  # Anything shorter is more likely an item of a list.
        and not line.rstrip(" ").endswith(tuple(".!?:…\r"))
        and not (_LAID_OUT.search(line) or _LAID_OUT.search(following) or _LABEL.match(following))
    )


def _wrap(text: str, width: int) -> str:
    """Breaks at spaces, but never inside a placeholder or a tag."""
    lines, start, end = [], 0, 0
    for word in _WORD.finditer(text):
        if word.end() - start > width and end > start:
            lines.append(text[start:end])
            start = word.start()
        end = word.end()
    return "\n".join([*lines, text[start:]])
