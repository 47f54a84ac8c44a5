"""The ways in which a language model does something else than translate."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from edgemt import languages
from edgemt.prompting.document import Example, Languages
from edgemt.text.detect import probabilities
from edgemt.text.review import Fault, written_size
from edgemt.text.scripts import LETTER, TOKEN

_TAG = regex.compile(r"\[[a-z]{2,3}(?:-[A-Za-z]{2,4})?\]")
_LEAD_IN = regex.compile(r"[:：][\s\"'“„«]*$|[:：]\s*[\"“„«]")
_QUESTION = regex.compile(r"[?？؟]\W*$|;$")  # Greek asks with a semicolon.
_FULL_STOP = regex.compile(r"(?<=\p{Ll}{3})[.!?]\s+\p{Lu}|[。！？]\p{L}")
# Below this share of the likeliest language's probability, it is not the target language.
_LEAST_ODDS = 0.05
_LEAST_LETTERS = 8


def strays(result: Example, examples: Sequence[Example], pair: Languages) -> set[Fault]:
    found = {
        Fault.LANGUAGE: _is_in_another_language(result.target, pair[1]),
        Fault.ECHO: any(_echoes(result, example) for example in examples),
        Fault.REPLY: _is_a_reply(*result),
    }
    return {fault for fault, is_there in found.items() if is_there}


def _is_in_another_language(output: str, target: str) -> bool:
    if written_size("".join(LETTER.findall(output))) < _LEAST_LETTERS:
        return False
    shares = dict(probabilities(output))
    # The identifier does not know every language.
    return shares.get(languages.primary(target), 1) < _LEAST_ODDS * max(shares.values())


def _echoes(result: Example, example: Example) -> bool:
    """The output, or a long run of it, is the example's, and the sources give no reason."""
    if max(len(TOKEN.findall(side)) for side in result) <= 3:  # Many such have one translation.
        return False
    sources, targets = map(_compared, result, example)
    distance = 1 - targets.ratio()
    if distance < 0.2 and 1 - sources.ratio() > 0.15 + 2 * distance:
        return True
    return targets.find_longest_match().size >= 8 and sources.find_longest_match().size < 3


def _compared(one: str, other: str) -> "SequenceMatcher[str]":
    words = TOKEN.findall(one.casefold()), TOKEN.findall(other.casefold())
    return SequenceMatcher(None, *words, autojunk=False)


def _is_a_reply(source: str, output: str) -> bool:
    """It introduces a translation, answers a question, starts a new pair or goes on talking."""
    return (
        (bool(_LEAD_IN.search(output)) and not regex.search(r"[:：\"“„«]", source))
        or (source.endswith(("?", "？", "؟")) and not _QUESTION.search(output))
        or len(_TAG.findall(output)) > len(_TAG.findall(source))
        or (
            len(_FULL_STOP.findall(output)) > len(_FULL_STOP.findall(source))
            and written_size(output) > 1.5 * written_size(source)
        )
    )
