"""Drives a Translator as its users do."""

from collections.abc import Sequence
from dataclasses import replace

from edgemt import Translator
from edgemt.engines.base import Engine
from edgemt.errors import LanguageError
from edgemt.routes import find_direction
from edgemt.tokenizer import Tokenizer
from edgemt_bench.workers.harness import Job, Translate


def drive(translator: Translator, job: Job) -> Translate:
    def translate(sentences: Sequence[str]) -> list[tuple[str, int]]:
        results = translator.translate_batch(
            sentences, job["source"], job["target"], beam=job["beam"], raw=job["raw"]
        )
        return [(result.text, result.output_tokens) for result in results]

    return translate


def drive_engine(tokenizer: Tokenizer, engine: Engine, job: Job) -> Translate:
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
    return drive(Translator.of_engine(tokenizer, engine), job)
