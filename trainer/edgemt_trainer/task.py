"""A model and its text, ready to train on. Mistakes in either show before anything is written."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from edgemt.console import note
from edgemt.errors import InputError
from edgemt.formats.pairs import Pair
from edgemt_export.checkpoints.locate import Checkpoint, locate
from edgemt_trainer.codec import Codec, Example
from edgemt_trainer.corpora.directions import Text, further_texts, having
from edgemt_trainer.corpora.read import Corpus
from edgemt_trainer.corpora.sets import Sets, read_sets
from edgemt_trainer.folders import weight_checksums
from edgemt_trainer.options import Training
from edgemt_trainer.prompted import PromptCodec, check_options
from edgemt_trainer.synthesis.texts import read_text

MONOLINGUAL = "monolingual"


@dataclass(frozen=True, slots=True)
class Further:
    """A direction beside the main one."""

    codec: Codec
    train: Sequence[Example]
    dev: Sequence[Example]
    digest: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    checkpoint: Checkpoint
    # A hub id or an absolute path, so that it holds wherever the run is used.
    base: str
    codec: Codec
    sets: Sets
    # By role, shuffled, so that any leading part is a fair sample.
    encoded: Mapping[str, Sequence[tuple[Pair, Example]]]
    too_long: Mapping[str, int]
    further: Sequence[Further]

    @property
    def codecs(self) -> list[Codec]:
        return [self.codec, *(other.codec for other in self.further)]

    @property
    def changes_config(self) -> bool:
        """Whether a new pair must be recorded there. A Marian's go into its tokenizer's files."""
        is_new = any(codec.is_new for codec in self.codecs)
        return is_new and self.checkpoint.family.name != "marian"

    def examples(self, role: str) -> list[Example]:
        return [example for _, example in self.encoded.get(role, ())]

    def identity(self, options: Training) -> dict[str, Any]:
        """What makes two commands the same run: the corpora count by their text, not their path."""
        ignored = {"output": None, "trust_languages": None, "settings": None}
        pairs = [other.digest for other in self.further]
        texts = {MONOLINGUAL: None, **self.sets.digests, "pairs": pairs}
        models = filter(None, (options.model, options.teacher))
        weights = [weight_checksums(Path(name)) for name in models]
        return asdict(options) | texts | {"model": self.base, "weights": weights} | ignored


def prepare(options: Training, general: str | None = None) -> Task:
    own = having(options.train, options.source, options.target) if options.pairs else ()
    main = replace(options, train=own or options.train)
    sets = read_sets(main, options.mix, general, synthetic=options.synthetic)
    checkpoint = locate(options.model)
    check_options(checkpoint, options)
    if checkpoint.adapter and options.method in ("lora", "bottleneck", "soft-prompt"):
        raise InputError(
            f"{options.model} is an adapter, and a second one cannot go on top of it. Start from "
            f"its base with both corpora, or use --method full or freeze, which merge it first."
        )
    if options.monolingual:
        sets = _with_monolingual(sets, options)
    codec = _codec(checkpoint, options.source, options.target, options, options.prompt)
    encoded, too_long = {}, {}
    for role, corpus in sets.corpora.items():
        pairs = _drawn(corpus.pairs, role, options)
        encoded[role] = codec.encode_fitting(pairs, options.max_tokens, role)
        too_long[role] = len(pairs) - len(encoded[role])
    task = Task(
        checkpoint=checkpoint,
        base=base_name(options.model, checkpoint),
        codec=codec,
        sets=sets,
        encoded=encoded,
        too_long=too_long,
        further=[_further(text, checkpoint, options) for text in further_texts(options, sets)],
    )
    _check_directions(task, options)
    return task


def base_name(model: str, checkpoint: Checkpoint) -> str:
    return str(Path(model).resolve()) if Path(model).is_dir() else checkpoint.origin


def _with_monolingual(sets: Sets, options: Training) -> Sets:
    """As pairs without a source, and without the sentences that the run is judged on."""
    held_out = {target for role in sets.seen_in_training for _, target in sets.corpora[role].pairs}
    texts = (read_text(name, options.target, options.source) for name in options.monolingual)
    pairs = [("", line) for lines in texts for line in lines if line not in held_out]
    if not pairs:
        raise InputError("The monolingual text is all in the dev or test set. Give other text.")
    corpus = Corpus(" + ".join(options.monolingual), pairs)
    return replace(sets, corpora={**sets.corpora, MONOLINGUAL: corpus})


def _codec(
    checkpoint: Checkpoint, source: str, target: str, options: Training, prompt: str | None = None
) -> Codec:
    if checkpoint.family.is_causal:
        return PromptCodec(checkpoint, source, target, options)
    codec = Codec(checkpoint, source, target, prompt)
    if codec.is_new:
        said = f", with the prompt {codec.pair.prompt!r}" if codec.pair.prompt else ""
        note(f"Teaching {checkpoint.origin} {source} to {target} anew{said}.")
    return codec


def _drawn(pairs: Sequence[Pair], role: str, options: Training) -> list[Pair]:
    is_sampled = role in ("train", "synthetic", MONOLINGUAL)
    most = options.sample if options.sample and is_sampled else len(pairs)
    return random.Random(options.seed).sample(pairs, min(len(pairs), most))


def _further(text: Text, checkpoint: Checkpoint, options: Training) -> Further:
    codec = _codec(checkpoint, text.source, text.target, options)

    def encoded(pairs: Sequence[Pair], role: str) -> list[Example]:
        drawn, name = _drawn(pairs, role, options), f"{text.source}:{text.target} {role}"
        return [example for _, example in codec.encode_fitting(drawn, options.max_tokens, name)]

    dev = encoded(text.dev, "dev") if text.dev else []
    return Further(codec, encoded(text.train.pairs, "train"), dev, text.train.digest)


def _check_directions(task: Task, options: Training) -> None:
    origin = task.checkpoint.origin
    asks_by_prompt = task.checkpoint.family.positions == "relative"
    if task.further and not asks_by_prompt and any(codec.is_new for codec in task.codecs):
        raise InputError(
            f"{origin} has no codes that tell all these directions apart. Use a multilingual "
            f"model, or make one with edgemt-train create or extend."
        )
    if task.changes_config and (options.group or options.method == "bottleneck"):
        raise InputError(
            f"An adapter cannot record a pair that {origin} lacks. Add the language to the base "
            f"with edgemt-train extend, and train on that."
        )
