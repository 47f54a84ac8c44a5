"""Sorts translations by the kind of their errors. docs/benchmarking.md states the rules."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from enum import Enum

import regex

from edgemt import languages
from edgemt.text.detect import probabilities
from edgemt.text.numbers import lost_numbers
from edgemt.text.review import Fault, review
from edgemt.text.scripts import LETTER, SPACED_WORD, UNSPACED


class Mistake(Enum):
    """Each value is a group and a name."""

    WORD_CHOICE = "word-level", "word choice"
    WORD_FORM = "word-level", "word form"
    NUMBER = "word-level", "number"
    ORDER = "structural", "word order"
    OMISSION = "structural", "omission"
    ADDITION = "structural", "addition"
    WRONG_LANGUAGE = "other", "wrong language"
    UNTRANSLATED = "other", "untranslated"
    EMPTY = "other", "empty"
    LOOP = "other", "looping"

    def __init__(self, group: str, label: str) -> None:
        self.group = group
        self.label = label


_WORD = regex.compile(rf"{SPACED_WORD}+|[{UNSPACED}]")
_MIN_WORDS_OFF = 3
_MIN_SHARE_OFF = 0.25
_MIN_STEM_LETTERS = 4
_MIN_LETTERS_TO_IDENTIFY = 20


def classify(source: str, output: str, reference: str, pair: tuple[str, str]) -> set[Mistake]:
    """A sentence that failed as a whole gets that one mistake, since its words say no more."""
    if output == reference:
        return set()
    if failure := _failure(source, output, reference, pair[1]):
        return {failure}
    given, wanted = _words(output), _words(reference)
    extra, missing = Counter(given) - Counter(wanted), Counter(wanted) - Counter(given)
    inflected = (_stems(extra) & _stems(missing)).total()
    replaced = min(extra.total(), missing.total()) - inflected
    surplus = len(given) - len(wanted)
    tolerance = max(_MIN_WORDS_OFF, _MIN_SHARE_OFF * len(wanted))
    found = {
        Mistake.WORD_CHOICE: replaced > 0 and replaced >= _MIN_SHARE_OFF * len(wanted),
        Mistake.WORD_FORM: inflected > 0,
        Mistake.NUMBER: len(lost_numbers(source, output, pair))
        > len(lost_numbers(source, reference, pair)),
        Mistake.ORDER: _is_reordered(given, wanted),
        Mistake.OMISSION: -surplus >= tolerance,
        Mistake.ADDITION: surplus >= tolerance,
    }
    return {mistake for mistake, is_there in found.items() if is_there}


def count_mistakes(
    sources: Sequence[str], outputs: Sequence[str], references: Sequence[str], pair: tuple[str, str]
) -> Counter[Mistake]:
    """How many sentences have each mistake. `pair` is the source and target language."""
    rows = zip(sources, outputs, references, strict=True)
    return Counter(mistake for row in rows for mistake in classify(*row, pair))


def _failure(source: str, output: str, reference: str, target: str) -> Mistake | None:
    """What the reference does too, such as keeping a title as it is, is no failure."""
    faults = review(source, output) - review(source, reference)
    if Fault.EMPTY in faults:
        return Mistake.EMPTY
    if Fault.LOOP in faults:
        return Mistake.LOOP
    if Fault.UNTRANSLATED in faults:
        return Mistake.UNTRANSLATED
    if _is_foreign(output, target) and not _is_foreign(reference, target):
        return Mistake.WRONG_LANGUAGE
    return None


def _is_foreign(text: str, language: str) -> bool:
    if len(LETTER.findall(text)) < _MIN_LETTERS_TO_IDENTIFY:
        return False
    # A language that the identifier does not know cannot be judged.
    return dict(probabilities(text)).get(languages.primary(language), 1) < 0.01


def _words(text: str) -> list[str]:
    return list(_WORD.findall(text.casefold()))


def _stems(words: Counter[str]) -> Counter[str]:
    long = (word for word in words.elements() if len(word) >= _MIN_STEM_LETTERS and word.isalpha())
    return Counter(word[:_MIN_STEM_LETTERS] for word in long)


def _is_reordered(given: Sequence[str], wanted: Sequence[str]) -> bool:
    shared = _singles(given) & _singles(wanted)
    ours, theirs = ([word for word in side if word in shared] for side in (given, wanted))
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    moved = len(shared) - sum(block.size for block in blocks)
    return moved > 0 and moved >= _MIN_SHARE_OFF * len(shared)


def _singles(words: Iterable[str]) -> set[str]:
    """A word that comes twice has no one place."""
    return {word for word, count in Counter(words).items() if count == 1}
