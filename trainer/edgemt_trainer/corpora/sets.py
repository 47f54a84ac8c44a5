"""All the text of one run, read and checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edgemt.console import note
from edgemt.errors import InputError
from edgemt_trainer.corpora.identify import check_languages
from edgemt_trainer.corpora.read import Corpus, read_corpus, write_corpus
from edgemt_trainer.corpora.split import seen, sentences_of, split
from edgemt_trainer.options import Data

SPLIT = "split"


@dataclass(frozen=True, slots=True)
class Sets:
    # By role: train and dev, and any of test, general, mix and synthetic.
    corpora: Mapping[str, Corpus]
    # The roles that were split off, and so exist in no file yet.
    made: Sequence[str]
    # By role: how many of its pairs have a side that is also in training.
    seen_in_training: Mapping[str, int]

    @property
    def digests(self) -> dict[str, str]:
        return {role: corpus.digest for role, corpus in self.corpora.items()}

    def save(self, roles: Sequence[str], folder: Path, options: Data) -> None:
        for role in roles:
            write_corpus(self.corpora[role].pairs, folder / role, options.source, options.target)


def read_sets(
    options: Data,
    mix: Sequence[str] = (),
    general: str | None = None,
    needs_test: bool = False,
    synthetic: Sequence[str] = (),
) -> Sets:
    held_out = {"dev": options.dev, "test": options.test, "general": general}
    named = {"train": options.train, "mix": mix, "synthetic": synthetic}
    named |= {role: [name] for role, name in held_out.items() if name}
    corpora = {role: read_checked(names, options) for role, names in named.items() if names}
    missing = [role for role in ("dev", "test") if role not in corpora]
    made = ["train", *missing] if missing and (needs_test or not options.dev) else []
    if made:
        whole = corpora["train"]
        parts = split(whole.pairs, len(missing), options.seed)
        if not all(parts):
            raise InputError(
                f"{whole.origin} has too few distinct pairs to split. Give a {missing[0]} set."
            )
        for role, pairs in zip(made, parts, strict=True):
            corpora[role] = Corpus(str(options.output / SPLIT / role), pairs)
        sizes = ", ".join(f"{len(corpora[role].pairs):,} {role}" for role in made)
        note(f"No {missing[0]} set was given, so {whole.origin} is split: {sizes}.")

    trained = sentences_of(
        pair for role in corpora if role not in held_out for pair in corpora[role].pairs
    )
    overlaps = {role: seen(corpora[role].pairs, trained) for role in held_out if role in corpora}
    for role, pairs in overlaps.items():
        if pairs:
            note(
                f"Warning: {len(pairs):,} of {len(corpora[role].pairs):,} {role} pairs have a "
                f"sentence that also occurs in training, which flatters the scores. "
                f"The first: {pairs[0][0][:80]!r}"
            )
    return Sets(corpora, made, {role: len(pairs) for role, pairs in overlaps.items()})


def read_checked(names: Sequence[str], options: Data) -> Corpus:
    """Several corpora as one."""
    if options.source == options.target:
        raise InputError(f"--from and --to are both {options.source}. Give two languages.")
    corpora = [read_corpus(name, options.source, options.target) for name in names]
    if not options.trust_languages:
        for corpus in corpora:
            check_languages(corpus, options.source, options.target)
    return Corpus(" + ".join(names), [pair for corpus in corpora for pair in corpus.pairs])
