"""The filters that judge a pair by its surface. Each returns its reason, or None."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass

import regex
import xxhash

from edgemt.formats.pairs import Pair
from edgemt.text.scripts import UNSPACED

# Without spaces, a word is about two Han or kana characters, or five letters of Thai or the like.
# No word has 50 letters, so a blob of data counts as many.
_WORD = regex.compile(
    rf"[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}]{{1,2}}|[{UNSPACED}]{{1,5}}|\w[^\s{UNSPACED}]{{0,49}}"
)
_MARKS = regex.compile(r"[\W_]+")
_BUCKETS = 1 << 16


def fingerprint(pair: Pair) -> int:
    return xxhash.xxh3_64_intdigest("\n".join(pair).encode())


def empty(pair: Pair) -> str | None:
    return None if all(pair) else "empty"


class Duplicate:
    """Keeps the first of equal pairs. Sorted arrays take 8 bytes a pair, where a set takes 80."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, array[int]] = defaultdict(lambda: array("Q"))

    def __call__(self, pair: Pair) -> str | None:
        key = fingerprint(pair)
        bucket = self._buckets[key % _BUCKETS]
        place = bisect_left(bucket, key)
        if place < len(bucket) and bucket[place] == key:
            return "duplicate"
        bucket.insert(place, key)
        return None


@dataclass(frozen=True, slots=True)
class TooLong:
    max_words: int

    def __call__(self, pair: Pair) -> str | None:
        doubtful = (text for text in pair if len(text) > self.max_words)
        is_long = any(len(_WORD.findall(text)) > self.max_words for text in doubtful)
        return "too_long" if is_long else None


def copy(pair: Pair) -> str | None:
    """Case, spacing and punctuation do not make a translation."""
    source, target = (_MARKS.sub("", text.casefold()) for text in pair)
    return "copy" if source == target else None
