"""The tokens that a student must be able to write, beside those of its source."""

from collections.abc import Iterator, Sequence
from typing import Any

from edgemt.text.scripts import LETTER
from edgemt_trainer.codec import Codec, Example

# Of the teacher's tokens on held-out text. With fewer lessons, more than this is missed.
_MAX_MISSED_SHARE = 0.003


def shortlist(
    student: Any, codec: Codec, train: Sequence[Example], dev: Sequence[Example]
) -> list[int]:
    """What the teacher wrote, and every number, mark and single letter. Empty where unsafe."""
    source, target = (
        stack.embed_tokens.weight for stack in (student.get_encoder(), student.get_decoder())
    )
    if source is not target:  # Then a source id is no target id.
        return []
    spellings = (
        spelt.decode(errors="replace") for spelt in codec.tokenizer.spell(range(len(target)))
    )
    listed = {token for token, text in enumerate(spellings) if len(LETTER.findall(text)) < 2}
    listed.update(_uncopied(train))
    missed = sum(token not in listed for token in _uncopied(dev))
    is_safe = missed <= _MAX_MISSED_SHARE * sum(len(example.target) for example in dev)
    return sorted(listed) if is_safe else []


def _uncopied(examples: Sequence[Example]) -> Iterator[int]:
    for example in examples:
        yield from set(example.target).difference(example.source)
