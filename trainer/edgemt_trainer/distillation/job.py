"""A teacher and its text, ready to distil. Mistakes in either show before anything is written."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from edgemt.errors import InputError
from edgemt.routes import find_direction
from edgemt_export.checkpoints.locate import Checkpoint, locate
from edgemt_trainer.codec import Codec, require_encoder
from edgemt_trainer.corpora.lines import digest_of
from edgemt_trainer.distillation.options import Distill
from edgemt_trainer.distillation.student import Cut, plan_cuts
from edgemt_trainer.folders import weight_checksums
from edgemt_trainer.synthesis.texts import read_texts
from edgemt_trainer.synthesis.translators import own_tokenizer
from edgemt_trainer.task import base_name


@dataclass(frozen=True, slots=True)
class Job:
    options: Distill
    teacher: Checkpoint
    codec: Codec
    cuts: Mapping[str, Cut]
    # Shuffled, so that any leading part is a fair sample.
    lines: Sequence[str]

    @property
    def identity(self) -> dict[str, Any]:
        """What makes two commands the same run: the text counts by its lines, not its path."""
        return asdict(self.options) | {
            "model": base_name(self.options.model, self.teacher),
            "weights": weight_checksums(Path(self.options.model)),
            "train": digest_of(self.lines),
            "trust_languages": None,
            "output": None,
        }


def prepare(options: Distill) -> Job:
    require_encoder(teacher := locate(options.model))
    pair, cuts = (options.source, options.target), plan_cuts(teacher, options)
    if all(cut.is_unchanged for cut in cuts.values()):
        raise InputError(
            f"The student would be as large as {teacher.origin}. Give a smaller --decoder-layers, "
            f"--encoder-layers or --feed-forward."
        )
    lines = read_texts(options.train, *pair, options.trust_languages)
    if not find_direction(own_tokenizer(teacher, *pair).conventions.routes, *pair):
        raise InputError(
            f"{teacher.origin} does not translate {options.source} to {options.target}, and so "
            f"cannot teach it. Fine-tune it on that pair first."
        )
    random.Random(options.seed).shuffle(lines)
    return Job(options, teacher, Codec(teacher, *pair), cuts, lines)
