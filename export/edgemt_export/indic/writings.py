"""The form in which IndicTrans2 reads and writes each of its languages."""

from collections.abc import Mapping

from edgemt.rewriting import Rewriting, Writing
from edgemt_export.indic import punctuation, scripts
from edgemt_export.indic.punctuation import Rules

# Variant spellings that were evened out in the training text.
_EVENED: Mapping[str, Rules] = {
    "Deva": (("\u0972", "\u090f"),),
    "Beng": (("\u09f7", "।"),),
    "Orya": (("\u0b35", "\u0b2c"),),
    # A consonant, a virama and a joiner are the old way to type a chillu letter.
    "Mlym": (
        *((f"{old}\u0d4d\u200d", new) for old, new in zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True)),
        ("\u0d46?\u0d57", "\u0d4c"),
    ),
}
_PIPE_IS_DANDA = ("Deva", "Beng", "Guru", "Orya")
# Letters that the model writes in two parts, which the script has only as one.
_REJOINED: Mapping[str, Rules] = {
    "Orya": (("\u092f\u093c", "\u095f"),),
    "Arab": (("\u066e\u06ea", "\u0620"),),
}
_SPACING = {
    "Latn": (punctuation.SPACE_ENGLISH, punctuation.CLOSE_ENGLISH),
    "Arab": (punctuation.SPACE_ARABIC, punctuation.CLOSE_ARABIC),
}


def writing_of(code: str) -> Writing:
    """For a code of the model's, such as `tam_Taml`."""
    script = code.rpartition("_")[2]
    space, close = _SPACING.get(script, (punctuation.SPACE_INDIC, punctuation.CLOSE_INDIC))
    there, back = scripts.ascii_digits(), {}
    if script in scripts.BLOCKS:
        space = (*_evened(script), *space)
        there, back = scripts.to_devanagari(script) | there, scripts.from_devanagari(script)
    return Writing(
        to_model=_rewriting(space, there),
        from_model=_rewriting((*_REJOINED.get(script, ()), *close), back),
        lookalikes="" if script == "Deva" else r"\p{Devanagari}",
    )


def _evened(script: str) -> Rules:
    visarga = chr(scripts.BLOCKS[script] + scripts.VISARGA)
    return (
        *_EVENED.get(script, ()),
        *scripts.normal_forms(script),
        *[(r"\|", "।")] * (script in _PIPE_IS_DANDA),
        # A colon is often typed for the visarga, which looks like it.
        (rf"(?<={scripts.block_pattern(script)})(?<!\d) ?:", visarga),
    )


def _rewriting(rules: Rules, swaps: Mapping[str, str]) -> Rewriting:
    changed = {old: new for old, new in swaps.items() if old != new}
    return Rewriting(rules=rules, swaps=("".join(changed), "".join(changed.values())))
