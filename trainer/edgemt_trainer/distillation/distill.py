"""One distillation from start to end: the teacher translates, and the student imitates it."""

import shlex
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from edgemt.console import note
from edgemt.errors import InputError
from edgemt_bench.quality import statistics
from edgemt_export.checkpoints.locate import locate, read_json
from edgemt_export.checkpoints.routes import ONLY_PAIR
from edgemt_export.checkpoints.shortlist import SHORTLIST
from edgemt_trainer.distillation.course import course_of
from edgemt_trainer.distillation.job import Job, prepare
from edgemt_trainer.distillation.lessons import Lesson, read_lessons, spent_seconds, write_lessons
from edgemt_trainer.distillation.options import Distill
from edgemt_trainer.distillation.sentences import model_sentences
from edgemt_trainer.distillation.shortlist import shortlist
from edgemt_trainer.distillation.shrink import describe_cuts
from edgemt_trainer.distillation.teacher import teacher_engine
from edgemt_trainer.folders import REPORT, WORK, claimed, write_json
from edgemt_trainer.options import Training
from edgemt_trainer.report import provenance
from edgemt_trainer.samples import translate_sets
from edgemt_trainer.saving import copy_tokenizer, name_marian_languages, write_card
from edgemt_trainer.training import machine
from edgemt_trainer.training.loop import fit
from edgemt_trainer.training.schedule import Budget
from edgemt_trainer.training.snapshots import LATEST

# Of --minutes: the most that the teacher gets, and what is kept for scoring the student.
_TEACHING_SHARE, _SCORING_SHARE = 0.35, 0.01
_MIN_SAVING_SECONDS = 4
_MAX_DEV_SENTENCES, _MIN_LESSONS, _FEW_LESSONS = 300, 10, 5000
_LESSONS, _TAUGHT = "lessons", "taught.json"


def distill(options: Distill, started: float | None = None) -> str:
    """Returns the outcome in words. `started` is the `time.monotonic` that --minutes runs from."""
    budget = Budget.of(options.minutes, time.monotonic() if started is None else started)
    job, folder, work = prepare(options), options.output, options.output / WORK
    with machine.session():
        if machine.processes() > 1:
            raise InputError("distill runs in one process. Start it without torchrun.")
        with claimed(folder, job.identity):
            if not (folder / REPORT).is_file():
                if not (work / LATEST).is_file():  # That would hold the teacher's time as well.
                    earlier = spent_seconds(work / _LESSONS)
                    budget = replace(budget, started=budget.started - earlier)
                write_json(folder / REPORT, _run(job, _teach(job, budget), budget))
            shutil.rmtree(work, ignore_errors=True)
    return _describe(read_json(folder / REPORT), folder)


def _teach(job: Job, budget: Budget) -> list[Lesson]:
    work, began = job.options.output / WORK, time.monotonic()
    if not (work / _TAUGHT).is_file():
        work.mkdir(exist_ok=True)
        budget = replace(budget, seconds=_TEACHING_SHARE * budget.seconds)
        with teacher_engine(job.teacher, job.codec.conventions, work) as engine:
            loading_seconds = time.monotonic() - began
            texts = model_sentences(job.lines, job.codec)
            write_lessons(engine, job.codec, texts, work / _LESSONS, budget)
        write_json(work / _TAUGHT, {"loading_seconds": loading_seconds})
        machine.release_memory()
    lessons = read_lessons(work / _LESSONS, job.codec.marks.forced)
    if len(lessons) < _MIN_LESSONS:
        raise InputError(
            f"The teacher gave only {len(lessons)} sound translations. Give more text or more "
            f"--minutes, check that it translates this pair, and use another -o."
        )
    if len(lessons) < _FEW_LESSONS:
        note(f"Warning: {len(lessons):,} sentences teach little. Give more text or more --minutes.")
    return lessons


def _run(job: Job, lessons: Sequence[Lesson], budget: Budget) -> dict[str, Any]:
    options, codec, folder = job.options, job.codec, job.options.output
    held_out = min(_MAX_DEV_SENTENCES, len(lessons) // _MIN_LESSONS)
    dev, train = lessons[:held_out], lessons[held_out:]
    course = course_of(job, train, dev)
    # Saving the student and loading it again takes about as long as loading the teacher did.
    saving = max(_MIN_SAVING_SECONDS, read_json(folder / WORK / _TAUGHT)["loading_seconds"])
    scoring = budget.seconds * _SCORING_SHARE
    budget = replace(budget, reserve_seconds=saving + (scoring if options.minutes else 0))
    shared = ("model", "source", "target", "train", "seed", "minutes", "epochs", "output")
    training = Training(method="full", **{name: getattr(options, name) for name in shared})
    outcome = fit(course, training, budget, folder / WORK, folder / "logs")
    _save(course.objective.model, job, folder)
    if tokens := shortlist(course.objective.model, codec, train, dev):
        write_json(folder / SHORTLIST, {"tokens": tokens})

    texts = translate_sets(locate(str(folder)), codec, {"dev": dev}, folder / WORK, scoring)["dev"]
    taught = [codec.tokenizer.decode_as_original(lesson.target) for lesson in dev[: len(texts)]]
    return provenance(options) | {
        "shape": describe_cuts(job.cuts),
        "sentences": len(train),
        "training": asdict(outcome),
        "scored": len(texts),
        "chrF_against_teacher": asdict(statistics(texts, taught, options.target, "chrF").score),
    }


def _save(student: Any, job: Job, folder: Path) -> None:
    student.config.update({ONLY_PAIR: [job.codec.direction.source, job.codec.direction.target]})
    student.save_pretrained(folder)
    copy_tokenizer(job.teacher, folder)
    name_marian_languages(job.teacher, job.codec, folder)
    write_card(job.teacher, folder, f"distilled from {job.options.source} to {job.options.target}")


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
