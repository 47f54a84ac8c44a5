"""A cheap look at a translation for the ways in which models fail. It needs only the texts."""

from collections import Counter
from enum import Enum

import regex

from edgemt.text.scripts import LETTER, SPACED_WORD, UNSPACED


class Fault(Enum):
    """Each value finishes the sentence "The translation ...". The worst come first."""

    LOST_SPAN = "lost a part that must be kept"
    EMPTY = "came out empty, so the source stands in for it"
    LANGUAGE = "does not seem to be in the target language"
    ECHO = "seems to be copied from an example"
    REPLY = "seems to hold a reply or a remark of the model's own"
    LIMIT = "reached the model's length limit"
    LOOP = "repeats itself"
    UNTRANSLATED = "seems to be partly in the source language"
    DROPPED = "seems to leave something out"
    NUMBER = "may have changed or lost a number"
    UNSPELT = "lacks a character that the model cannot write"
    LONG = "is far longer than its source"
    AROUND = "was put together around a part that must be kept, so its grammar may be off"
    UNSURE = "may well be wrong, as the model was unsure of it"


_WORD = regex.compile(rf"{SPACED_WORD}+|[{UNSPACED}]")
_DENSE = regex.compile(r"[\p{Han}\p{Hangul}]")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_STUTTER = regex.compile(r"(\S{1,12}?)\1{5}")
_MAX_PHRASE = 12


def review(source: str, output: str) -> set[Fault]:
    """The faults in wording. Numbers and spans are compared apart."""
    if not output.strip() or (LETTER.search(source) and not any(map(str.isalnum, output))):
        return {Fault.EMPTY}
    words, given = _WORD.findall(source), _WORD.findall(output)
    size, length = written_size(source), written_size(output)
    found = {
        Fault.LOOP: _loops(source, output, words, given),
        Fault.UNTRANSLATED: _is_copied(words, given),
        Fault.DROPPED: length < (0.46 if _DENSE.search(source + output) else 0.66) * size - 8,
        Fault.LONG: length > 2.2 * size + 20,
    }
    return {fault for fault, is_there in found.items() if is_there}


def written_size(text: str) -> float:
    """Length in the letters that an alphabet would need."""
    if text.isascii():
        return len(text)
    return len(text) + 2.2 * len(_DENSE.findall(text)) + 0.6 * len(_KANA.findall(text))


def _loops(source: str, output: str, words: list[str], given: list[str]) -> bool:
    if (stutter := _STUTTER.search(output)) and not _STUTTER.search(source):
        return not stutter[0].isdigit()
    runs = _longest_run(given)
    return runs >= 3 and runs > _longest_run(words) + 1


def _longest_run(words: list[str]) -> int:
    """The most times that one phrase comes in a row. Twice counts as more for a long phrase."""
    words = [word.casefold() for word in words]
    if len(set(words)) == len(words):
        return 1
    most = 1
    for period in range(1, min(_MAX_PHRASE, len(words) // 2) + 1):
        streak = 0
        for word, later in zip(words, words[period:], strict=False):
            streak = streak + 1 if word == later else 0
            if streak >= period:
                most = max(most, streak // period + 1 + (period >= 4 and len(word) > 1))
    return most


def _is_copied(words: list[str], given: list[str]) -> bool:
    """Names may stay, so words with a capital count only where there are hardly any others."""
    plain = [word for word in words if word.isalpha() and word == word.lower()]
    left = Counter(word.casefold() for word in given)
    if len(plain) < 4:
        letters = [word for word in words if word.isalpha()]
        return sum(map(len, letters)) > 3 and all(left[word.casefold()] for word in letters)
    if (Counter(map(str.casefold, plain)) & left).total() > 0.75 * len(plain):
        return True
    return not _phrases(words).isdisjoint(_phrases(given))


def _phrases(words: list[str]) -> set[tuple[str, ...]]:
    """Runs of words in lower case, long enough not to be a name or a set phrase."""
    return {
        (first, second, third)
        for first, second, third in zip(words, words[1:], words[2:], strict=False)
        if len(second + third) > 6
        and (second + third).islower()
        and (first + second + third).isalpha()
    }
