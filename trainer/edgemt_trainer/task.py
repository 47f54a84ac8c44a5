"""A model and its text, ready to train on. Mistakes in either show before anything is written."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from edgemt.console import note
from edgemt.errors import InputError
from edgemt.formats.pairs import Pair
from edgemt_export.checkpoints.locate import Checkpoint, locate
from edgemt_trainer.codec import Codec, Example
from edgemt_trainer.corpora.sets import Sets, read_sets
from edgemt_trainer.options import Training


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

    def examples(self, role: str) -> list[Example]:
        return [example for _, example in self.encoded.get(role, ())]

    def identity(self, options: Training) -> dict[str, Any]:
        """What makes two commands the same run: the corpora count by their text, not their path."""
        ignored = {"output": None, "trust_languages": None, "settings": None}
        return asdict(options) | self.sets.digests | {"model": self.base} | ignored


def prepare(options: Training, general: str | None = None) -> Task:
    sets = read_sets(options, options.mix, general)
    checkpoint = locate(options.model)
    if checkpoint.adapter and options.method == "lora":
        raise InputError(
            f"{options.model} is an adapter, and a second one cannot go on top of it. Start from "
            f"its base with both corpora, or use --method full or freeze, which merge it first."
        )
    codec = Codec(checkpoint, options.source, options.target, options.prompt)
    if codec.is_new:
        prompt = f", with the prompt {codec.pair.prompt!r}" if codec.pair.prompt else ""
        note(f"Teaching {checkpoint.origin} {options.source} to {options.target} anew{prompt}.")
    encoded, too_long = {}, {}
    for role, corpus in sets.corpora.items():
        count = len(corpus.pairs)
        if role == "train" and options.sample:
            count = min(count, options.sample)
        pairs = random.Random(options.seed).sample(corpus.pairs, count)
        encoded[role] = codec.encode_fitting(pairs, options.max_tokens, role)
        too_long[role] = count - len(encoded[role])
    folder = Path(options.model)
    return Task(
        checkpoint=checkpoint,
        base=str(folder.resolve()) if folder.is_dir() else checkpoint.origin,
        codec=codec,
        sets=sets,
        encoded=encoded,
        too_long=too_long,
    )
