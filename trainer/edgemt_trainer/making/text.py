"""A sample of each language's text, of bounded size however large the corpora are."""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edgemt.errors import InputError
from edgemt_trainer.corpora.lines import digest_of, stream_lines
from edgemt_trainer.corpora.read import parallel_files, stream_pairs

# What a vocabulary is learnt from, over all languages. SentencePiece holds it all in memory.
_VOCABULARY_LINES = 200_000
_LINE_CHARACTERS = 500


@dataclass(frozen=True, slots=True)
class Sample:
    # By language.
    lines: Mapping[str, Sequence[str]]
    # Of the whole text, not only of the lines that were drawn.
    characters: frozenset[str]

    @property
    def digest(self) -> str:
        return digest_of(itertools.chain(sorted(self.characters), *self.lines.values()))

    def balanced(self) -> list[str]:
        """Equally many lines of each language: those with fewer are repeated."""
        count = max(map(len, self.lines.values()))
        lines = [own[row % len(own)] for own in self.lines.values() for row in range(count)]
        random.Random(0).shuffle(lines)  # Long repeated runs slow SentencePiece down.
        return lines


def sample_text(
    corpora: Sequence[str],
    languages: Sequence[str],
    seed: int,
    *,
    pair: tuple[str, str] | None = None,
    most_lines: int | None = None,
    normalize: Callable[[str], str] = str,
) -> Sample:
    """`pair` is what a corpus in one file holds. `most_lines` counts for each language."""
    files = {name: _files(name, languages) for name in corpora}
    pair_files = [name for name in corpora if not files[name]]
    if pair_files and pair is None:
        raise InputError(
            f"There is no text at {pair_files[0]}. Give the PREFIX of files such as "
            f"PREFIX.{languages[0]} (plain or .gz)."
        )
    drawn, characters = {}, set[str]()

    def lines_of(language: str) -> Iterator[str]:
        parts: list[Iterable[str]] = [
            stream_lines(own[language]) for own in files.values() if language in own
        ]
        if pair and language in pair:
            side = pair.index(language)
            parts.append(texts[side] for name in pair_files for texts in stream_pairs(name, *pair))
        for line in itertools.chain(*parts):
            if line := " ".join(normalize(line).split()):
                characters.update(line)
                yield line[:_LINE_CHARACTERS]

    for language in languages:
        size = most_lines or _VOCABULARY_LINES // len(languages)
        drawn[language] = _reservoir(lines_of(language), size, random.Random(seed))
        if not drawn[language]:
            raise InputError(
                f"There is no text in {language} in {', '.join(corpora)}. "
                f"Give the PREFIX of a file PREFIX.{language} that has some."
            )
    return Sample(drawn, frozenset(characters - {" ", "\0"}))


def _files(prefix: str, languages: Sequence[str]) -> dict[str, Path]:
    return {code: path for code in languages for path in parallel_files(prefix, code, code)}


def _reservoir(lines: Iterator[str], size: int, chance: random.Random) -> list[str]:
    """Each line is equally likely to be kept."""
    kept = list(itertools.islice(lines, size))
    for seen, line in enumerate(lines, size + 1):
        if (place := chance.randrange(seen)) < size:
            kept[place] = line
    return kept
