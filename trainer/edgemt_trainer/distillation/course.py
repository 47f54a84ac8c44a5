"""What the training loop is given for a distillation."""

import math
from collections.abc import Sequence

import torch

from edgemt.console import note
from edgemt_trainer.distillation.imitation import Imitation
from edgemt_trainer.distillation.job import Job
from edgemt_trainer.distillation.lessons import Lesson, LessonBatcher
from edgemt_trainer.distillation.shrink import FITTING_TOKENS, describe_cuts, fitted_student
from edgemt_trainer.training import machine
from edgemt_trainer.training.blend import Blend, Share
from edgemt_trainer.training.course import Course, load_teacher

# Under --minutes, of what the teacher had time to write: fitting costs thrice as much a token.
_FITTING_SHARE = 0.12
_BATCH_TOKENS = {"cpu": 1024, "cuda": 8192}


def course_of(job: Job, train: Sequence[Lesson], dev: Sequence[Lesson]) -> Course:
    note(f"Fitting a student of {describe_cuts(job.cuts)} to the teacher's layers.")
    teacher = load_teacher(job.teacher).to(machine.device())
    tokens = min(FITTING_TOKENS, _FITTING_SHARE * sum(len(lesson.target) for lesson in train))
    tokens = tokens if job.options.minutes else FITTING_TOKENS
    student = fitted_student(teacher, job.teacher, job.cuts, job.codec, train, tokens)
    trains_encoder = not job.cuts["encoder"].is_unchanged
    for stack in [student.get_decoder()] + [student.get_encoder()] * trains_encoder:
        for name, weight in stack.named_parameters():
            weight.requires_grad_("embed_" not in name)
    return Course(
        objective=Imitation(student, None if train[0].arrays else teacher, trains_encoder),
        optimizer=_relative_adam,
        learning_rate=job.options.learning_rate,
        batcher=LessonBatcher(
            pairs=None,
            tokens=job.options.batch_tokens or _BATCH_TOKENS[machine.device().type],
            start=job.codec.conventions.start,
            pad=student.config.pad_token_id,
            forced=len(job.codec.marks.forced),
        ),
        blend=Blend([[Share(train, len(train))]]),
        dev=dev,
        overflows_float16=job.teacher.family.rms_norm,
    )


def _relative_adam(weights: list[torch.nn.Parameter]) -> torch.optim.Optimizer:
    """Steps in proportion to each tensor's size. Within one T5 those differ a hundredfold."""
    groups = [
        {"params": [weight], "scale": max(weight.norm().item() / math.sqrt(weight.numel()), 1e-3)}
        for weight in weights
    ]
    return torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
