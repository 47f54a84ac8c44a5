"""CTranslate2 int8, as its own guides use it."""

from collections.abc import Sequence

import ctranslate2

from edgemt_bench.workers.harness import Job, Translate, versions
from edgemt_bench.workers.pieces import Pieces


def load(job: Job) -> Translate:
    pieces, prefix = Pieces(job), job["prefix"]
    model = ctranslate2.Translator(
        job["folder"],
        compute_type="int8",
        inter_threads=job["inter_threads"],
        intra_threads=job["intra_threads"],
    )
    lengths = {}
    if job["forced_tokens"]:
        length = job["forced_tokens"] + len(prefix)
        lengths = {"min_decoding_length": length, "max_decoding_length": length}

    def translate(rows: Sequence[int]) -> list[tuple[str, int]]:
        results = model.translate_batch(
            [pieces.encode(job["sentences"][row]) for row in rows],
            [prefix] * len(rows) if prefix else None,
            beam_size=job["beam"],
            max_batch_size=job["batch_size"],
            return_end_token=True,
            **lengths,
        )
        outputs = [result.hypotheses[0][len(prefix) :] for result in results]
        return [(pieces.decode(output), len(output)) for output in outputs]

    return translate


def details(job: Job) -> dict[str, str]:
    return versions("ctranslate2")
