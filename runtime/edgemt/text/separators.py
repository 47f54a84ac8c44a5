"""Models often copy 1,500 as it is, which a German reads as one and a half."""

import regex

from edgemt import languages

# By language: what parts the thousands, and what starts the decimals.
_SEPARATORS = {
    language: separators
    for separators, codes in {
        ",.": "en he hi ja ko ms th tl zh",
        ".,": "da de el es hr id it nl pt ro sl sr tr vi",
        "\u00a0,": "bg cs et fi fr hu lt lv no pl ru sk sv uk",
    }.items()
    for language in codes.split()
}


def respell(output: str, source: str, pair: tuple[str, str]) -> str:
    """Gives the target's separators to numbers with thousands that were copied from the source."""
    theirs, ours = (_SEPARATORS.get(languages.primary(code)) for code in pair)
    if not theirs or not ours or theirs == ours or theirs[0] not in output:
        return output
    group, point = map(regex.escape, theirs)
    grouped = rf"(?<![\d.,])[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:{point}\d+)?(?![.,]?\d)"
    given, table = set(regex.findall(grouped, source)), str.maketrans(theirs, ours)
    return regex.sub(
        grouped, lambda found: found[0].translate(table) if found[0] in given else found[0], output
    )
