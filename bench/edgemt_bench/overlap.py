"""How much of a test set a system may have seen, in its memory or in its training data."""

import gzip
import hashlib
import itertools
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edgemt.errors import InputError
from edgemt.files import decode
from edgemt.text.scripts import TOKEN
from edgemt_bench.testset import TestSet, rows_by, short_name

ALL = "all"
# What is looked for: whole sentences, and n-grams of each order.
_KINDS = {"exact": None, "1-grams": 1, "2-grams": 2, "3-grams": 3, "4-grams": 4}

Words = tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Overlap:
    corpus: str
    # SHA-256 of its text in this language.
    checksum: str
    language: str
    # By domain: the share of the test set's sentences, and of its n-grams, that the corpus holds.
    shares: Mapping[str, Mapping[str, float]]


def measure_overlap(data: TestSet, corpus: Path) -> list[Overlap]:
    """`corpus` is a file of pairs, or the prefix of one file for each language."""
    domains = rows_by(data.domains or [ALL] * len(data.sentences))
    found = []
    for side, texts in enumerate((data.sentences, data.references)):
        if not texts:
            continue
        sentences, digest = [words_of(text) for text in texts], hashlib.sha256()
        missing = _Missing(sentences)
        for line in _side(corpus, (data.source, data.target), side):
            digest.update(f"{line}\n".encode())
            missing.strike(words_of(line))
        found.append(
            Overlap(
                corpus=short_name(corpus),
                checksum=digest.hexdigest(),
                language=(data.source, data.target)[side],
                shares={
                    domain: missing.shares_found([sentences[row] for row in rows])
                    for domain, rows in domains.items()
                },
            )
        )
    return found


def sides(prefix: Path, language: str) -> list[Path]:
    """Where a corpus may keep its text in this language."""
    return [Path(f"{prefix}.{language}{end}") for end in ("", ".gz")]


def words_of(text: str) -> Words:
    """Without case or punctuation. In a script without spaces each character is a word."""
    tokens = TOKEN.findall(unicodedata.normalize("NFC", text).casefold())
    return tuple(token for token in tokens if token[0].isalnum())


class _Missing:
    """What has not turned up yet. Only the test set is held, so a corpus may be of any size."""

    def __init__(self, sentences: Sequence[Words]) -> None:
        self._parts = {label: set(_parts(sentences, order)) for label, order in _KINDS.items()}

    def strike(self, sentence: Words) -> None:
        for label, order in _KINDS.items():
            self._parts[label].difference_update(_parts([sentence], order))

    def shares_found(self, sentences: Sequence[Words]) -> dict[str, float]:
        return {
            label: sum(part not in self._parts[label] for part in parts) / len(parts)
            for label, order in _KINDS.items()
            if (parts := list(_parts(sentences, order)))
        }


def _parts(sentences: Iterable[Words], order: int | None) -> Iterator[Words]:
    """The n-grams of this order or, without one, the whole sentences."""
    if order is None:
        return filter(None, sentences)
    return itertools.chain.from_iterable(
        zip(*(words[start:] for start in range(order)), strict=False) for words in sentences
    )


def _side(corpus: Path, pair: tuple[str, str], side: int) -> Iterator[str]:
    from edgemt.formats.pairs import read_pairs  # Late: it loads the parsers.

    for path in sides(corpus, pair[side]):
        if path.is_file():
            return _lines(path)
    if not corpus.is_file():
        raise InputError(
            f"There is no file {corpus} or {corpus}.{pair[side]}. Give a file of pairs, "
            f"or the PREFIX of PREFIX.{pair[0]} and PREFIX.{pair[1]}."
        )
    return (texts[side] for texts in read_pairs(corpus, *pair))


def _lines(path: Path) -> Iterator[str]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                yield decode(line, path, number).removeprefix("\ufeff").strip()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"Cannot unpack {path} ({error}). Fetch or pack it again.") from None
