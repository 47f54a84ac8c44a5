"""The steps that prepare parallel text."""

import random

from edgemt.formats.pairs import Pair
from edgemt_trainer.corpora.identify import check_languages
from edgemt_trainer.corpora.lines import write_lines
from edgemt_trainer.corpora.read import read_corpus, write_corpus
from edgemt_trainer.corpora.sets import read_sets
from edgemt_trainer.options import Data
from edgemt_trainer.recipes.options import Sample
from edgemt_trainer.synthesis.options import PAIRS


def split(options: Data) -> str:
    """Writes train, dev and test as parallel files, splitting off those that are not given."""
    sets = read_sets(options, needs_test=True)
    sets.save(list(sets.corpora), options.output, options)
    return ", ".join(f"{len(corpus.pairs):,} {role}" for role, corpus in sets.corpora.items())


def sample(options: Sample) -> str:
    """Joins some pairs of each corpus. The others give one side each, as monolingual text."""
    languages = options.source, options.target
    taken: list[Pair] = []
    spare: list[Pair] = []
    for name in options.corpora:
        corpus = read_corpus(name, *languages)
        if not options.trust_languages:
            check_languages(corpus, *languages)
        random.Random(options.seed).shuffle(corpus.pairs)
        size = options.size or len(corpus.pairs)
        taken += corpus.pairs[:size]
        spare += corpus.pairs[size:]
    write_corpus(taken, options.output / PAIRS, *languages)
    for side, name in enumerate(("spare-source", "spare-target")):
        path = options.output / f"{name}.{languages[side]}"
        write_lines((pair[side] for pair in spare[side::2]), path)
    return f"{len(taken):,} pairs, and {len(spare):,} to spare"
