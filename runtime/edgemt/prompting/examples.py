"""Shows an example as the source is shown: without tags, and with the same kind of stand-ins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edgemt.prompting.document import Example
from edgemt.text.alphabet import Alphabet
from edgemt.text.flat import Flat
from edgemt.text.inline import parse_inline, render
from edgemt.text.masking import Masked, Style
from edgemt.text.sentences import Sentence
from edgemt.text.spans import Span


@dataclass(frozen=True, slots=True)
class ExampleMasker:
    find_spans: Callable[[str], Sequence[Span]]
    alphabet: Alphabet
    is_english: bool

    def __call__(self, example: Example, style: Style) -> Example | None:
        """None if its two sides disagree, as it would teach the model to lose a stand-in."""
        source, target = (Flat.of(parse_inline(side)) for side in example)
        if not source.text.strip():
            return None
        sentence = Sentence(0, source.text, self.find_spans(source.text))
        masked = Masked(sentence, self.alphabet, Style(numeric=style.numeric), self.is_english)
        if masked.is_shouted:  # The source is calmed, and its translation cannot be.
            return None
        translation = masked.hide(_with_objects_of(source, target))
        return Example(masked.text, self.alphabet.normalize(translation)) if translation else None


def _with_objects_of(source: Flat, target: Flat) -> str:
    """Each side numbers its objects in its own order."""
    marks = {render(whole): mark for mark, whole in source.objects.items()}
    spelt = {ord(mark): render(whole) for mark, whole in target.objects.items()}
    return target.text.translate({code: marks.get(text, text) for code, text in spelt.items()})
