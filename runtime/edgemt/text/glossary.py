"""Terms that must be translated in a given way, or not at all."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from edgemt.text.scripts import TOKEN
from edgemt.text.spans import Kind, Span


class Glossary:
    """A term without a target stays as it is. One in lower case matches in any case."""

    def __init__(self, terms: Iterable[tuple[str, str]] = ()) -> None:
        self._targets: dict[tuple[str, ...], str] = {}
        lengths = defaultdict(set)
        for source, target in terms:
            if words := tuple(TOKEN.findall(source)):
                self._targets.setdefault(words, " ".join(target.split()))
                lengths[words[0].lower()].add(len(words))
        self._lengths = {word: sorted(found, reverse=True) for word, found in lengths.items()}

    def __bool__(self) -> bool:
        return bool(self._targets)

    @cached_property
    def targets_kept(self) -> "Glossary":
        """For text that holds this glossary's outputs already."""
        return Glossary((target or " ".join(words), "") for words, target in self._targets.items())

    def find(self, text: str) -> Iterator[Span]:
        """Whole words only, and the longest term wins."""
        tokens = list(TOKEN.finditer(text))
        end = 0
        for index, token in enumerate(tokens):
            for length in self._lengths.get(token[0].lower(), ()) if token.start() >= end else ():
                run = tokens[index : index + length]
                words = tuple(word[0] for word in run)
                target = self._targets.get(words, self._targets.get(tuple(map(str.lower, words))))
                if target is not None:
                    end = run[-1].end()
                    yield Span(
                        token.start(), end, target or text[token.start() : end], Kind.WATCHED
                    )
                    break
