"""BLEU, chrF++ and chrF from sacrebleu, and the interval for a difference between two systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from edgemt import languages
from edgemt.errors import InputError, needs_extra

with needs_extra("bench"):
    from sacrebleu.metrics.base import Metric
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

METRICS = ("BLEU", "chrF++", "chrF")
RESAMPLES = 1000
SEED = 12345


@dataclass(frozen=True, slots=True)
class Score:
    value: float
    signature: str


@dataclass(frozen=True, slots=True)
class Difference:
    """A system's score less the baseline's, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Statistics:
    """One metric's counts for each sentence. The score of any subset comes from their sum."""

    metric: Metric
    counts: NDArray[np.int64]

    @property
    def score(self) -> Score:
        return Score(self.value(range(len(self.counts))), str(self.metric.get_signature()))

    def value(self, rows: Sequence[int] | NDArray[np.int64]) -> float:
        total = self.counts[np.asarray(rows)].sum(axis=0)
        return float(self.metric._compute_score_from_stats(total.tolist()).score)


def score(
    outputs: Sequence[str], references: Sequence[str], language: str, metric: str = "BLEU"
) -> Score:
    """The corpus score by one of `METRICS`. `language` is that of the references."""
    return statistics(outputs, references, language, metric).score


def statistics(
    outputs: Sequence[str], references: Sequence[str], language: str, metric: str = "BLEU"
) -> Statistics:
    if len(outputs) != len(references) or not outputs:
        raise InputError(
            f"There are {len(outputs)} translations for {len(references)} references. "
            f"Scoring needs one of each for every sentence."
        )
    scorer: Metric = (
        BLEU(tokenize=bleu_tokenizer(language), force=True)
        if metric == "BLEU"
        else CHRF(word_order={"chrF++": 2, "chrF": 0}[metric])
    )
    counts = scorer._extract_corpus_statistics(outputs, [references])
    return Statistics(scorer, np.array(counts, np.int64))


def difference(system: Statistics, baseline: Statistics) -> Difference:
    """The paired bootstrap: each resample draws the same sentences for both systems."""
    size, generator = len(system.counts), np.random.default_rng(SEED)
    draws = (generator.integers(size, size=size) for _ in range(RESAMPLES))
    gaps = [system.value(rows) - baseline.value(rows) for rows in draws]
    low, high = np.percentile(gaps, [2.5, 97.5])
    return Difference(system.score.value - baseline.score.value, float(low), float(high))


def bleu_tokenizer(language: str) -> str:
    """Characters stand in where there are no spaces and no segmenter. The signature tells."""
    primary = languages.primary(language)
    if primary in ("zh", "yue"):
        return "zh"
    if primary == "ja" and find_spec("MeCab") and find_spec("ipadic"):
        return "ja-mecab"
    return "char" if languages.is_unspaced(language) else "13a"
