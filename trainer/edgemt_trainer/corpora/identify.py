"""Notices a corpus that is not in the languages that it is said to be in."""

import random
from collections import Counter
from collections.abc import Sequence

from edgemt.errors import InputError
from edgemt.languages import primary
from edgemt.text.detect import detect, probabilities, unload
from edgemt_trainer.corpora.read import Corpus

_SAMPLE_PAIRS = 200
# Shorter lines, and fewer, say too little about their language.
_MIN_BYTES = 25
_MIN_LINES = 3


def check_languages(
    corpus: Corpus, source: str, target: str, override: str = "--trust-languages"
) -> None:
    sample = random.Random(0).sample(corpus.pairs, min(len(corpus.pairs), _SAMPLE_PAIRS))
    said = [primary(source), primary(target)]
    found = [_language([pair[side] for pair in sample], said[side]) for side in (0, 1)]
    unload()  # Training needs the memory.
    if found != said:
        remedy = "Its sides seem swapped" if found == said[::-1] else "It seems mislabelled"
        raise InputError(
            f"{corpus.origin} should be {source} to {target}, but reads as {found[0]} to "
            f"{found[1]}. {remedy}: check the files, --from and --to, or give {override}."
        )


def check_language(name: str, lines: Sequence[str], said: str) -> None:
    sample = random.Random(0).sample(lines, min(len(lines), _SAMPLE_PAIRS))
    found = _language(sample, primary(said))
    unload()
    if found != primary(said):
        raise InputError(
            f"{name} should be {said}, but reads as {found}. Check the file, --from and --to, "
            f"or give --trust-languages."
        )


def is_identifiable(code: str) -> bool:
    return primary(code) in {primary(known) for known, _ in probabilities("a")}


def _language(lines: Sequence[str], said: str) -> str:
    """`said`, unless under a quarter of the lines read as that."""
    telling = [line for line in lines if len(line.encode()) >= _MIN_BYTES]
    if len(telling) < _MIN_LINES or not is_identifiable(said):
        return said
    votes = Counter(primary(detect(line, [said])) for line in telling)
    return said if votes[said] >= len(telling) / 4 else votes.most_common(1)[0][0]
