"""Puts the filters in a row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from edgemt.console import note
from edgemt.formats.pairs import Pair
from edgemt_export.checkpoints.language_codes import to_bcp47
from edgemt_trainer.cleaning import rules
from edgemt_trainer.cleaning.alignment import MIN_SAMPLE_PAIRS, Misaligned
from edgemt_trainer.cleaning.language import WrongLanguage
from edgemt_trainer.cleaning.lengths import CutShort, LengthRatio, Lengths
from edgemt_trainer.cleaning.normalization import Normalizer
from edgemt_trainer.cleaning.options import FILTERS, Clean
from edgemt_trainer.cleaning.similarity import ENCODERS, Dissimilar
from edgemt_trainer.corpora.identify import is_identifiable

# Gives each pair's reason to reject it, or None.
Filter = Callable[[Sequence[Pair]], Iterable[str | None]]


class Cleaner:
    """`sample` is part of the corpus. The filters learn from it."""

    def __init__(self, options: Clean, sample: Iterable[Pair]) -> None:
        self._options = options
        # Corpora are often named by codes such as jpn or zho_Hans.
        self._codes = to_bcp47(options.source), to_bcp47(options.target)
        self._normalizers = [Normalizer(code) for code in self._codes]
        whole = (pair for pair in map(self._normalized, sample) if all(pair))
        self._sample = [pair for pair in dict.fromkeys(whole) if not rules.copy(pair)]
        self.filters = {"empty": _each(rules.empty), **dict(self._filters())}

    def __call__(self, batch: Iterable[Pair]) -> list[tuple[Pair, str | None]]:
        """Each pair normalized, with the reason of the first filter that rejects it."""
        pairs = [self._normalized(pair) for pair in batch]
        reasons: list[str | None] = [None] * len(pairs)
        for judge in self.filters.values():
            if left := [index for index, reason in enumerate(reasons) if not reason]:
                for index, reason in zip(left, judge([pairs[i] for i in left]), strict=True):
                    reasons[index] = reason
        return list(zip(pairs, reasons, strict=True))

    def _normalized(self, pair: Pair) -> Pair:
        if "normalization" in self._options.skip:
            return pair
        return self._normalizers[0](pair[0]), self._normalizers[1](pair[1])

    def _filters(self) -> Iterator[tuple[str, Filter]]:
        options, lengths = self._options, Lengths.of(self._sample)
        makers: dict[str, Callable[[], Filter | None]] = {
            "duplicate": lambda: _each(rules.Duplicate()),
            "too_long": lambda: _each(rules.TooLong(options.max_words)),
            "copy": lambda: _each(rules.copy),
            "language": self._language,
            "cut_short": lambda: _each(CutShort(lengths)),
            "length_ratio": lambda: _each(LengthRatio(lengths, options.max_ratio)),
            "alignment": self._alignment,
            "similarity": self._similarity,
        }
        for name in FILTERS:
            if name not in options.skip and (made := makers[name]()):
                yield name, made

    def _language(self) -> Filter:
        for code in self._codes:
            if not is_identifiable(code):
                note(f"The language identifier does not know {code}, so that side is not checked.")
        return WrongLanguage(*self._codes)

    def _alignment(self) -> Filter | None:
        if len(self._sample) < MIN_SAMPLE_PAIRS:
            note(f"The alignment filter is left out: it needs {MIN_SAMPLE_PAIRS} distinct pairs.")
            return None
        return Misaligned(self._sample, self._options.min_alignment)

    def _similarity(self) -> Filter | None:
        options, encoder = self._options, ENCODERS[self._options.embeddings]
        for code in self._codes:
            if not encoder.knows(code) and options.min_similarity is None:
                note(
                    f"The similarity filter is left out: {options.embeddings} was not trained on "
                    f"{code}. Try --embeddings labse."
                )
                return None
        return Dissimilar(encoder, options.embeddings_from, options.min_similarity)


def _each(rule: Callable[[Pair], str | None]) -> Filter:
    return partial(map, rule)
