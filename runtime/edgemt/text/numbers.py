"""Compares the numbers of a text and its translation by value, whatever their spelling."""

import unicodedata
from dataclasses import dataclass, replace
from decimal import Decimal

import regex

from edgemt import languages
from edgemt.text.separators import respell
from edgemt.text.spans import Kind, Span

_SCALES = {
    r"(?:十|百|千)?(?:万亿|万|萬|亿|億)|千|百": None,  # These multiply out.
    r"thousand|k\b|tausend|mille|mii|mil\b|тыс|हज़?ार": 3,
    r"lakh|लाख": 5,
    r"crore|करोड़?": 7,
    r"mil+iard|mrd|млрд|миллиард|bn\b|अरब|बिलियन": 9,
    r"mil+i[oó]|mill[oó]n|milh[ãõ]|mio\b|млн|миллион|मिलियन": 6,
    r"billion": 12,
    r"trillion|ट्रिलियन": 12,
}
_POWERS = {"十": 1, "百": 2, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8}
_NUMBER = regex.compile(
    r"(?P<digits>(?:\d{1,3}(?:[ \u00a0\u202f'’]\d{3}){1,5}(?!\d)|\d{1,30})(?:[.,，]\d{1,30}){0,6})"
    rf"(?:[多余]?[\s-]?(?:de )?(?i:{'|'.join(f'({words})' for words in _SCALES)}))?"
)
_CURRENCIES = {
    "$": r"\$|d[oó]l+[aá]r|USD|долл?ар|[美加澳港新][元金币]|ドル|달러|डॉलर|دولار",
    "€": r"€|eur|евро|євро|欧元|ユーロ|유로|यूरो|يورو",
    "£": r"£|pound|pfund|livre|libra|lir[ae]|sterlin|pond|funt|GBP|фунт|镑|ポンド|파운드"
    r"|पाउंड|पौंड|جنيه",
}
_AMOUNT = regex.compile(
    r"(?P<sign>[$€£]) ?\d(?:[\d.,]*\d)?(?:[kKmM]|bn)?\b|\d(?:[\d.,]{0,30}\d)? ?(?P<sign>[$€£])"
)
# Other languages name these: 7月 is July, and 20世纪60年代 the 1960s.
_NAMED = regex.compile(r"\s?(?:月|월|世纪|世紀|年代)")
_IN_A_NAME = regex.compile(r"(?<=[A-Z]{2}-)")  # COVID-19 has other names.
_JOINT = regex.compile(r"(?<=\d[-:/])\d|(?<=\d)[-:/]\d")
_NUMERALS = regex.compile("[二两三四五六七八九十百千万亿半]")
# Up to here a number may come out as a word, or as the name of a month.
_MAX_SPELT = 20


@dataclass(frozen=True, slots=True)
class _Number:
    span: Span
    # Its readings without and with the word of scale after it, and its groups of digits.
    bare: frozenset[Decimal]
    scaled: frozenset[Decimal]
    groups: frozenset[Decimal]

    def equals(self, other: "_Number") -> bool:
        if self.scaled and other.scaled:
            return not self.scaled.isdisjoint(other.scaled)
        return not (self.bare | self.scaled).isdisjoint(other.bare | other.scaled)


def lost_numbers(source: str, output: str, pair: tuple[str, str]) -> list[Span]:
    """The source's numbers that the output changed or dropped, each as it could be given."""
    wanted = _numbers(source, pair[0], pair[1])
    if not wanted:
        return []
    given = _numbers(output, pair[1], pair[1])
    groups = frozenset().union(*(number.groups for number in given))
    strays = [
        min(number.groups)
        for number in given
        if not any(map(number.equals, wanted)) and not _NAMED.match(output, number.span.end)
    ]
    has_numerals = bool(_NUMERALS.search(output))

    def is_kept(number: _Number) -> bool:
        if any(map(number.equals, given)) or _NAMED.match(source, number.span.end):
            return True
        if _IN_A_NAME.match(source, number.span.start):
            return True
        is_compound = len(number.groups) > 1 or any(
            _JOINT.match(source, edge) for edge in (number.span.start, number.span.end)
        )
        if is_compound and not number.scaled and number.groups <= groups:  # A date or a time.
            return True
        value = min(number.bare or number.scaled)
        if value % 1 or (number.scaled and strays):
            return False
        if value <= 24 and not groups.isdisjoint((value, value + 12, value - 12)):  # An hour.
            return True
        if source.startswith("0s", number.span.end - 1):  # A decade.
            return value % 100 in groups or value // 100 + 1 in groups
        is_round = len(value.normalize().as_tuple().digits) == 1
        can_be_spelt = value <= _MAX_SPELT or (is_round and value <= 100)
        can_be_spelt |= has_numerals and (is_round or value < 100)
        # With a strange number of its size in the output, it was changed rather than spelt.
        return value == 0 or (can_be_spelt and all(stray > 10 * value for stray in strays))

    lost = [number.span for number in wanted if not is_kept(number)]
    for amount in _AMOUNT.finditer(source):
        is_changed = any(amount.start() <= span.start < amount.end() for span in lost)
        if is_changed or not regex.search(_CURRENCIES[amount["sign"]], output, regex.IGNORECASE):
            lost.append(Span(amount.start(), amount.end(), amount[0], Kind.HIDDEN))
    return [replace(span, output=respell(span.output, span.output, pair)) for span in lost]


def _numbers(text: str, language: str, target: str) -> list[_Number]:
    numbers = []
    for found in _NUMBER.finditer(text):
        digits = "".join(str(unicodedata.digit(mark, mark)) for mark in found["digits"])
        groups = regex.findall(r"\d+", digits)
        bare, scaled = _readings(digits, groups), frozenset[Decimal]()
        span = Span(found.start(), found.end("digits"), found["digits"], Kind.HIDDEN)
        if (scale := found.lastindex) and scale > 1:
            power = list(_SCALES.values())[scale - 2]
            if found[scale].lower() == "billion" and languages.primary(language) == "en":
                power = 9
            exponent = power or sum(_POWERS[mark] for mark in found[scale])
            scaled = frozenset(value.scaleb(exponent) for value in bare)
            if power is None:  # No translation may keep 26.8 from 26.8万.
                bare = frozenset()
                if not languages.is_unspaced(target):
                    span = Span(
                        found.start(), found.end(), f"{min(scaled).normalize():f}", Kind.HIDDEN
                    )
        numbers.append(_Number(span, bare, scaled, frozenset(map(Decimal, groups))))
    return numbers


def _readings(digits: str, groups: list[str]) -> frozenset[Decimal]:
    """1,250 may be a thousand and more, or one and a quarter. 1,25 can only be the second."""
    readings = set()
    if len(groups) != 2 or len(groups[1]) == 3:
        readings.add(Decimal("".join(groups)))
    if len(groups) > 1 and digits[-len(groups[-1]) - 1] in ".," and groups[-1] != "000":
        readings.add(Decimal(f"{''.join(groups[:-1])}.{groups[-1]}"))
    return frozenset(readings or map(Decimal, groups))
