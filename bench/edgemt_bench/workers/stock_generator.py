"""CTranslate2's int8 Generator, on prompts that were built beforehand."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import tokenizers

from edgemt_bench.workers.harness import Job, Translate, versions


def load(job: Job) -> Translate:
    model = ctranslate2.Generator(
        job["folder"],
        compute_type="int8",
        inter_threads=job["inter_threads"],
        intra_threads=job["intra_threads"],
    )
    tokenizer = tokenizers.Tokenizer.from_file(job["tokenizer"])
    vocabulary = json.loads(Path(job["folder"], "vocabulary.json").read_bytes())
    prompts = [[vocabulary[token] for token in prompt] for prompt in job["prompts"]]
    shared, limits, size = job["shared_tokens"], job["limits"], job["batch_size"]

    def start(rows: Sequence[int]) -> Any:
        return model.generate_batch(
            [prompts[row][shared:] for row in rows],
            static_prompt=prompts[rows[0]][:shared] or None,
            # So that a prompt is read at once, and not token by token.
            include_prompt_in_result=False,
            beam_size=job["beam"],
            end_token=job["ends"],
            return_end_token=True,
            max_length=max(limits[row] for row in rows),
            asynchronous=True,
        )

    def read(row: int, pending: Any) -> tuple[str, int]:
        ids = pending.result().sequences_ids[0][: limits[row]]
        return tokenizer.decode(ids).partition("\n")[0].partition("\r")[0].strip(), len(ids)

    def translate(rows: Sequence[int]) -> list[tuple[str, int]]:
        order = sorted(rows, key=lambda row: len(prompts[row]))
        started = [
            each for at in range(0, len(rows), size) for each in start(order[at : at + size])
        ]
        pending = dict(zip(order, started, strict=True))
        return [read(row, pending[row]) for row in rows]

    return translate


def details(job: Job) -> dict[str, str]:
    return versions("ctranslate2") | {"cached prompt tokens": str(job["shared_tokens"])}
