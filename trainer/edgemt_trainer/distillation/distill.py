"""One distillation from start to end: the teacher translates, and the student imitates it."""

import math
import shlex
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
import xxhash

from edgemt.console import note
from edgemt.errors import InputError
from edgemt_bench.quality import statistics
from edgemt_export.checkpoints.locate import Checkpoint, locate, read_json
from edgemt_export.checkpoints.shortlist import SHORTLIST
from edgemt_trainer.codec import Codec
from edgemt_trainer.distillation.imitation import Imitation
from edgemt_trainer.distillation.lessons import (
    Lesson,
    LessonBatcher,
    read_lessons,
    write_lessons,
)
from edgemt_trainer.distillation.options import Distill
from edgemt_trainer.distillation.sentences import model_sentences, read_lines
from edgemt_trainer.distillation.shortlist import shortlist
from edgemt_trainer.distillation.shrink import FITTING_TOKENS, describe_cuts, fitted_student
from edgemt_trainer.distillation.student import Cut, plan_cuts
from edgemt_trainer.distillation.teacher import teacher_engine
from edgemt_trainer.folders import REPORT, WORK, claimed, write_json
from edgemt_trainer.options import Training
from edgemt_trainer.report import provenance
from edgemt_trainer.samples import translate_sets
from edgemt_trainer.saving import copy_tokenizer, name_marian_languages, write_card
from edgemt_trainer.task import base_name
from edgemt_trainer.training import machine
from edgemt_trainer.training.blend import Blend, Share
from edgemt_trainer.training.course import Course, load_teacher
from edgemt_trainer.training.loop import fit
from edgemt_trainer.training.schedule import Budget

# Of --minutes: the most that the teacher gets, and what is kept for scoring the student.
_TEACHING_SHARE, _SCORING_SHARE = 0.35, 0.01
_SAVING_SECONDS = 4
# Under --minutes, of what the teacher had time to write: fitting costs thrice as much a token.
_FITTING_SHARE = 0.12
_MAX_DEV_SENTENCES, _MIN_LESSONS = 300, 10
_BATCH_TOKENS = {"cpu": 1024, "cuda": 8192}
_LESSONS, _TAUGHT = "lessons", "taught.json"


@dataclass(frozen=True, slots=True)
class _Job:
    options: Distill
    teacher: Checkpoint
    codec: Codec
    cuts: Mapping[str, Cut]


def distill(options: Distill, started: float | None = None) -> str:
    """Returns the outcome in words. `started` is the `time.monotonic` that --minutes runs from."""
    budget = Budget.of(options.minutes, time.monotonic() if started is None else started)
    teacher, lines, folder = locate(options.model), read_lines(options), options.output
    codec = Codec(teacher, options.source, options.target)
    job = _Job(options, teacher, codec, plan_cuts(teacher, options))
    if codec.is_new and teacher.family.name != "marian":
        raise InputError(
            f"{teacher.origin} does not translate {options.source} to {options.target}, and so "
            f"cannot teach it. Fine-tune it on that pair first."
        )
    identity = asdict(options) | {
        "model": base_name(options.model, teacher),
        "train": xxhash.xxh3_64_hexdigest("\n".join(lines).encode()),
        "output": None,
    }
    with machine.session():
        if machine.processes() > 1:
            raise InputError("distill runs in one process. Start it without torchrun.")
        with claimed(folder, identity):
            if not (folder / REPORT).is_file():
                write_json(folder / REPORT, _run(job, _teach(job, lines, budget), budget))
            shutil.rmtree(folder / WORK, ignore_errors=True)
    return _describe(read_json(folder / REPORT), folder)


def _teach(job: _Job, lines: list[str], budget: Budget) -> list[Lesson]:
    work = job.options.output / WORK
    if not (work / _TAUGHT).is_file():
        work.mkdir(exist_ok=True)
        deadline = budget.started + _TEACHING_SHARE * budget.seconds
        with teacher_engine(job.teacher, job.codec.conventions, work) as engine:
            texts = model_sentences(lines, job.codec)
            write_lessons(engine, job.codec, texts, work / _LESSONS, deadline)
        write_json(work / _TAUGHT, {})
        machine.release_memory()
    lessons = read_lessons(work / _LESSONS, job.codec.marks.forced)
    if len(lessons) < _MIN_LESSONS:
        raise InputError(
            f"The teacher gave only {len(lessons)} sound translations. Give more text or more "
            f"--minutes, check that it translates this pair, and use another -o."
        )
    return lessons


def _run(job: _Job, lessons: Sequence[Lesson], budget: Budget) -> dict[str, Any]:
    options, codec, folder = job.options, job.codec, job.options.output
    held_out = min(_MAX_DEV_SENTENCES, len(lessons) // _MIN_LESSONS)
    dev, course = lessons[:held_out], _course(job, lessons[held_out:], lessons[:held_out])
    scoring = budget.seconds * _SCORING_SHARE
    budget = replace(budget, reserve_seconds=_SAVING_SECONDS + (scoring if options.minutes else 0))
    shared = ("model", "source", "target", "train", "seed", "minutes", "epochs", "output")
    training = Training(method="full", **{name: getattr(options, name) for name in shared})
    outcome = fit(course, training, budget, folder / WORK, folder / "logs")
    course.objective.model.save_pretrained(folder)
    copy_tokenizer(job.teacher, folder)
    name_marian_languages(job.teacher, codec, folder)
    if tokens := shortlist(course.objective.model, codec, lessons[held_out:], dev):
        write_json(folder / SHORTLIST, {"tokens": tokens})
    write_card(job.teacher, folder, f"distilled from {options.source} to {options.target}")

    texts = translate_sets(locate(str(folder)), codec, {"dev": dev}, folder / WORK, scoring)["dev"]
    taught = [codec.tokenizer.decode_as_original(lesson.target) for lesson in dev[: len(texts)]]
    return provenance(options) | {
        "shape": describe_cuts(job.cuts),
        "sentences": len(lessons) - held_out,
        "training": asdict(outcome),
        "scored": len(texts),
        "chrF_against_teacher": asdict(statistics(texts, taught, options.target, "chrF").score),
    }


def _course(job: _Job, train: Sequence[Lesson], dev: Sequence[Lesson]) -> Course:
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


def _describe(report: Mapping[str, Any], folder: Path) -> str:
    run = report["training"]
    export = ["edgemt-export", folder, "--int8", "-o", f"models/{folder.resolve().name}-int8"]
    return (
        f"A student of {report['shape']} learnt from {report['sentences']:,} sentences "
        f"({run['epochs']:.2f} epochs, {run['training_seconds']:.0f} s).\n"
        f"On {report['scored']:,} other sentences, its chrF against the teacher's own output is "
        f"{report['chrF_against_teacher']['value']:.1f}.\n"
        f"Next, export it, and compare it with the teacher in edgemt-bench:\n"
        f"  {shlex.join(map(str, export))}"
    )
