"""Makes a student from a teacher's layers, without training it."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from edgemt_export.checkpoints.locate import Checkpoint, locate
from edgemt_trainer.codec import Codec, Example, require_encoder
from edgemt_trainer.corpora.read import read_corpus
from edgemt_trainer.distillation.fitting import fit_layers
from edgemt_trainer.distillation.options import Shrink
from edgemt_trainer.distillation.student import Cut, cut_out, plan_cuts
from edgemt_trainer.folders import drafting
from edgemt_trainer.saving import copy_tokenizer, name_marian_languages, write_card
from edgemt_trainer.training import machine
from edgemt_trainer.training.batches import Batcher
from edgemt_trainer.training.course import load_teacher

# Several times the inputs of the widest matrix, in sentences short enough to need little padding.
FITTING_TOKENS = 9000
_MAX_FITTING_LENGTH = 48
_SAMPLED_PAIRS = 3000


def shrink(options: Shrink) -> str:
    require_encoder(checkpoint := locate(options.model))
    cuts, codec, examples = plan_cuts(checkpoint, options), None, []
    if options.train and options.source and options.target:
        codec = Codec(checkpoint, options.source, options.target)
        corpora = [read_corpus(name, options.source, options.target) for name in options.train]
        pairs = [pair for corpus in corpora for pair in corpus.pairs]
        pairs = random.Random(options.seed).sample(pairs, min(len(pairs), _SAMPLED_PAIRS))
        examples = [example for _, example in codec.encode_fitting(pairs, 256, "train")]
    with machine.session(), drafting(options.output, asdict(options) | {"output": None}) as folder:
        teacher = load_teacher(checkpoint).to(machine.device())
        if codec:
            student = fitted_student(teacher, checkpoint, cuts, codec, examples)
        else:
            student = cut_out(teacher, checkpoint.family, cuts, will_fit=False)
        student.save_pretrained(folder)
        copy_tokenizer(checkpoint, folder)
        if codec:
            name_marian_languages(checkpoint, codec, folder)
        write_card(checkpoint, folder, f"shrunk to {describe_cuts(cuts)}")
    return (
        f"{options.output}: {describe_cuts(cuts)}, {student.num_parameters():,} of the teacher's "
        f"{teacher.num_parameters():,} parameters. Train it with finetune --method full."
    )


def fitted_student(
    teacher: Any,
    checkpoint: Checkpoint,
    cuts: Mapping[str, Cut],
    codec: Codec,
    examples: Sequence[Example],
    tokens: float = FITTING_TOKENS,
) -> Any:
    student = cut_out(teacher, checkpoint.family, cuts, will_fit=True)
    pad = teacher.config.pad_token_id
    batcher = Batcher(pairs=None, tokens=0, start=codec.conventions.start, pad=pad, forced=0)
    batch = batcher.collate(_of_like_length(examples, tokens))
    inputs = {name: ids.to(teacher.device) for name, ids in batch.items()}
    fit_layers(student, teacher, checkpoint.family, cuts, inputs)
    return student


def describe_cuts(cuts: Mapping[str, Cut]) -> str:
    layers = " + ".join(str(len(cut.groups)) for cut in cuts.values())
    units = " + ".join(str(cut.feed_forward) for cut in cuts.values())
    return f"{layers} layers of {units} feed-forward units"


def _of_like_length(examples: Sequence[Example], tokens: float) -> list[Example]:
    def misfit(example: Example) -> tuple[bool, int]:
        length = max(len(example.source), len(example.target))
        return length > _MAX_FITTING_LENGTH, abs(length - _MAX_FITTING_LENGTH)

    chosen = []
    for example in sorted(examples[:_SAMPLED_PAIRS], key=misfit):
        chosen.append(example)
        if (tokens := tokens - len(example.target)) <= 0:
            break
    return chosen
