"""Compares our reading of a checkpoint with transformers' own."""

import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from edgemt.checks import CheckSentence
from edgemt.routes import Marks
from edgemt.tokenizer import Conventions
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.checkpoints.vocabulary import read_vocabulary
from edgemt_export.errors import ExportError
from edgemt_export.samples import Sample

# Deep models gather float32 error, while a misread one is off by far more than this.
MAX_LOG_PROB_ERROR = 0.01
_REPORT = "edgemt misreads this checkpoint, and has written nothing. Please report it."


def compare_with_original(
    checkpoint: Checkpoint,
    conventions: Conventions,
    samples: Sequence[Sample],
    sentences: Sequence[CheckSentence],
) -> str:
    """Says what was compared, or raises where the two differ."""
    needed = ["torch", "transformers", *["peft"] * bool(checkpoint.adapter)]
    if missing := [name for name in needed if not find_spec(name)]:
        return f"not compared with transformers (that needs {' and '.join(missing)})"
    from edgemt_export.original import engine_for, load_original

    try:
        engine = engine_for(load_original(checkpoint), conventions)
    except (OSError, ValueError, RuntimeError) as error:
        return f"not compared, as transformers cannot load it: {str(error).splitlines()[0]}"
    theirs = np.concatenate(engine.score([sentence.forced for sentence in sentences]))
    ours = np.concatenate([sentence.log_probs for sentence in sentences])
    largest = np.abs(theirs - ours).max()
    if not largest <= MAX_LOG_PROB_ERROR:
        raise ExportError(
            f"float32 log-probabilities differ from transformers' by {largest:.3g}. {_REPORT}"
        )
    ids = _compare_ids(checkpoint, conventions, samples, sentences)
    return f"float32 log-probabilities within {largest:.0e} of transformers; {ids}"


def _compare_ids(
    checkpoint: Checkpoint,
    conventions: Conventions,
    samples: Sequence[Sample],
    sentences: Sequence[CheckSentence],
) -> str:
    if conventions.writings:
        return "ids not compared, as that would run the checkpoint's own code"
    if conventions.causal:
        return "ids come from the checkpoint's own tokenizer.json"
    from transformers import AutoTokenizer

    folder = checkpoint.tokenizer_folder
    pieces = read_vocabulary(folder, checkpoint.family.name).source_ids
    names = {row: piece for piece, row in pieces.items()}
    try:
        with warnings.catch_warnings(action="ignore"):  # Marian's asks for a package it never uses.
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # noqa: BLE001  (each tokenizer class fails in its own way)
        return f"ids not compared, as transformers cannot load the tokenizer ({error!r:.80})"
    same = []
    for sample, sentence in zip(samples, sentences, strict=True):
        ours = list(sentence.source_ids)
        theirs = _their_ids(tokenizer, sample.text, sample.direction.marks, names)
        # transformers is no reference for unknown characters, nor for codes that it lost.
        if conventions.source_unknown not in ours + theirs:
            kept = len(ours) - 1 - len(sample.direction.marks.after)  # A long sample was cut.
            same.append(ours[:kept] == theirs[:kept] and ours[kept:] == theirs[kept - len(ours) :])
    if sum(same) < len(same) / 2:
        raise ExportError(f"Most sample sentences get other ids from transformers. {_REPORT}")
    return f"same ids for {sum(same)} of {len(same)} comparable sentences"


def _their_ids(tokenizer: Any, text: str, marks: Marks, names: dict[int, str]) -> list[int]:
    mark = "".join(names[row] for row in marks.before + marks.after).replace("▁", " ").strip()
    if marks.forced:
        tokenizer.src_lang = mark.strip("_")
        return list(tokenizer(text).input_ids)
    return list(tokenizer(f"{mark} {text}".lstrip()).input_ids)
