"""Cleans corpora in two passes: one takes a sample to learn from, and one judges every pair."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import chain

from tqdm import tqdm

from edgemt.console import note, table
from edgemt.errors import InputError
from edgemt.formats.pairs import Pair
from edgemt_trainer.cleaning.cleaner import Cleaner
from edgemt_trainer.cleaning.options import Clean
from edgemt_trainer.cleaning.outputs import REJECTS, REPORT, check_output, path_of, writing
from edgemt_trainer.cleaning.sample import take_sample
from edgemt_trainer.corpora.identify import check_languages
from edgemt_trainer.corpora.read import Corpus, stream_pairs
from edgemt_trainer.folders import write_json

_BATCH_PAIRS = 4096
_BATCH_CHARACTERS = 2_000_000
# The encoder is so slow that larger batches would only hold up the progress bar.
_ENCODER_BATCH_PAIRS = 512


def clean(options: Clean) -> str:
    """The recipe step, whose output is a folder. Later steps read `@STEP/train`."""
    return clean_to_prefix(replace(options, output=options.output / "train"))


def clean_to_prefix(options: Clean) -> str:
    check_output(options)
    cleaner, total = _prepare(options)
    size = _ENCODER_BATCH_PAIRS if "similarity" in cleaner.filters else _BATCH_PAIRS
    judged = chain.from_iterable(
        zip(batch, cleaner(batch), strict=True) for batch in _batches(_pairs(options), size)
    )
    counts: Counter[str | None] = Counter()
    with writing(options) as (keep, reject):
        progress = tqdm(judged, total=total, unit=" pairs", disable=None, leave=False)
        for number, (original, (pair, reason)) in enumerate(progress, 1):
            counts[reason] += 1
            if reason:
                reject(number, reason, *original)
            else:
                keep(pair)
    return _report(options, counts[None], {name: counts[name] for name in cleaner.filters})


def _prepare(options: Clean) -> tuple[Cleaner, int]:
    origin = " + ".join(options.train)
    sample, total = take_sample(_pairs(options))
    if not total:
        raise InputError(
            f"{origin} holds no pairs of {options.source} and {options.target}. Check the file."
        )
    if "language" not in options.skip:
        check_languages(Corpus(origin, sample), options.source, options.target, "--skip language")
    note(f"Cleaning {total:,} pairs.")
    return Cleaner(options, sample), total


def _pairs(options: Clean) -> Iterator[Pair]:
    for name in options.train:
        yield from stream_pairs(name, options.source, options.target)


def _batches(pairs: Iterable[Pair], size: int) -> Iterator[list[Pair]]:
    batch, characters = [], 0
    for pair in pairs:
        batch.append(pair)
        characters += len(pair[0]) + len(pair[1])
        if len(batch) == size or characters > _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    yield batch


def _report(options: Clean, kept: int, rejected: dict[str, int]) -> str:
    total = kept + sum(rejected.values())
    report = {"read": total, "kept": kept, "rejected": rejected, "options": asdict(options)}
    write_json(path_of(options, REPORT), report)
    if kept < total / 2:
        note(f"Warning: most pairs were rejected. See why in {path_of(options, REJECTS)}.")
    counts = {"read": total, **rejected, "kept": kept}
    return table([[name, f"{count:,}", f"{count / total:.1%}"] for name, count in counts.items()])
