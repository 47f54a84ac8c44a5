"""The text of a run's further directions, beside the main one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from edgemt.console import note
from edgemt.errors import InputError
from edgemt.formats.pairs import Pair
from edgemt_trainer.corpora.read import Corpus, parallel_files
from edgemt_trainer.corpora.sets import Sets, read_checked
from edgemt_trainer.corpora.split import seen, sentences_of
from edgemt_trainer.options import Training


@dataclass(frozen=True, slots=True)
class Text:
    source: str
    target: str
    train: Corpus
    dev: list[Pair]

    def reversed(self) -> "Text":
        train, dev = (
            [(back, forth) for forth, back in part] for part in (self.train.pairs, self.dev)
        )
        return Text(self.target, self.source, Corpus(self.train.origin, train), dev)


def having(names: Sequence[str], source: str, target: str) -> tuple[str, ...]:
    """Those corpora that are not parallel files with only one of the two sides."""
    return tuple(name for name in names if len(parallel_files(name, source, target)) != 1)


def further_texts(options: Training, sets: Sets) -> list[Text]:
    main = Text(options.source, options.target, sets.corpora["train"], sets.corpora["dev"].pairs)
    texts = {(main.source, main.target): main}
    for source, target in _directions(options):
        if (target, source) in texts:
            texts.setdefault((source, target), texts[target, source].reversed())
        elif (source, target) not in texts:
            texts[source, target] = _read(replace(options, source=source, target=target), sets)
    return list(texts.values())[1:]


def _directions(options: Training) -> Iterator[tuple[str, str]]:
    for written in (f"{options.source}:{options.target}", *options.pairs):
        source, _, target = written.partition(":")
        if not (source and target):
            raise InputError(f"{written!r} is no direction. Write it as FROM:TO, such as en:fr.")
        yield source, target
        if options.both_directions:
            yield target, source


def _read(options: Training, sets: Sets) -> Text:
    """Multi-way corpora repeat each sentence, so what was split off is left out here too."""
    source, target = options.source, options.target
    corpus = read_checked(having(options.train, source, target) or options.train, options)
    held_out = sentences_of(pair for role in sets.made[1:] for pair in sets.corpora[role].pairs)
    if leaks := set(seen(corpus.pairs, held_out)):
        note(f"{source}:{target}: {len(leaks):,} pairs share a sentence with the held-out sets.")
        corpus = Corpus(corpus.origin, [pair for pair in corpus.pairs if pair not in leaks])
    has_dev = options.dev and len(parallel_files(options.dev, source, target)) == 2
    return Text(
        source, target, corpus, read_checked([str(options.dev)], options).pairs if has_dev else []
    )
