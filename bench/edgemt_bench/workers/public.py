"""Drives a Translator as its users do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from edgemt import Document, Prompting, Translator
from edgemt.engines.base import Engine
from edgemt.errors import LanguageError
from edgemt.routes import find_direction
from edgemt.tokenizer import Tokenizer
from edgemt_bench.workers.harness import Job, Translate


def drive(translator: Translator, job: Job) -> Translate:
    options = {name: job[name] for name in ("source", "target", "beam", "raw")}
    options |= {"adapter": job.get("adapter"), "prompting": Prompting(**job.get("prompting", {}))}

    def translate(rows: Sequence[int], document: Document | None = None) -> list[tuple[str, int]]:
        sentences = [job["sentences"][row] for row in rows]
        results = translator.translate_batch(sentences, **options, document=document)
        return [(result.text, result.output_tokens) for result in results]

    return _Reader(translate, job) if job["documents"] and "prompting" in job else translate


class _Reader:
    """Carries each document on from call to call. Going back to an earlier row starts anew."""

    def __init__(self, translate: Callable[..., list[tuple[str, int]]], job: Job) -> None:
        self._translate, self._job = translate, job
        self._document, self._last_row = Document(), 0

    def __call__(self, rows: Sequence[int]) -> list[tuple[str, int]]:
        job, found = self._job, []
        has_references = job.get("context") == "reference"
        for _, group in groupby(rows, None if has_references else job["documents"].__getitem__):
            part, last = list(group), self._last_row
            if part[0] <= last or job["documents"][part[0]] != job["documents"][last]:
                self._document = Document()
            found += self._translate(part, self._document)
            self._last_row = last = part[-1]
            if has_references:
                self._document.correct(job["sentences"][last], job["references"][last])
        return found


def drive_engine(
    tokenizer: Tokenizer,
    engine: Engine,
    job: Job,
    adapters: Mapping[str, Sequence[str]] | None = None,
) -> Translate:
    """A forced length bans the end token, and makes that length the model's limit."""
    if job["forced_tokens"]:
        conventions = tokenizer.conventions
        direction = find_direction(conventions.routes, job["source"], job["target"])
        if direction is None:
            raise LanguageError(f"The model does not translate {job['source']} to {job['target']}.")
        tokenizer.conventions = replace(
            conventions,
            banned=[*conventions.banned, conventions.end],
            max_target_tokens=job["forced_tokens"] + len(direction.marks.forced),
        )
    return drive(Translator.of_engine(tokenizer, engine, adapters, memory=job.get("memory")), job)
