"""Writes each engine's files, in as few bits as are asked for and the model bears."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edgemt.checks import gap
from edgemt.console import note
from edgemt.engines import load_engine, load_onnx
from edgemt.errors import needs_extra
from edgemt.tokenizer import Conventions
from edgemt_export.balance import balance_output
from edgemt_export.errors import ExportError
from edgemt_export.int4.calibration import matrix_inputs
from edgemt_export.int4.mixing import mixes
from edgemt_export.model import Model, is_table
from edgemt_export.onnx_writer import write_onnx
from edgemt_export.quantize import quantize
from edgemt_export.reference import Agreement, Reference, Source

# Past each GOOD value the user is warned, and past each MAX value nothing is written.
GOOD_DIVERGENCE_NATS = 0.02
MAX_DIVERGENCE_NATS = 0.1
# CTranslate2 shows only the given tokens' log-probabilities, so it is judged by those.
GOOD_INT8_GAP = 0.1
MAX_INT8_GAP = 0.25
MAX_FLOAT32_GAP = 1e-3
# In CTranslate2 a balanced output matrix cannot double as the embeddings, so it adds to the size.
_GAP_WORTH_A_TABLE = 0.03
# Matrices stay in float32 only if they are to blame for most of the divergence.
_SHARE_LEFT_BY_PROMOTION = 1 / 3
_WARNING = "Warning: int8 moves this model more than most. Measure it, or export it with --float32."


@dataclass(frozen=True, slots=True)
class Job:
    model: Model
    conventions: Conventions
    reference: Reference
    int8: bool
    # For 4 bits: the sentences to tune the rounding on. None for any other precision.
    calibration: Sequence[Source] | None = None


@dataclass(frozen=True, slots=True)
class Written:
    precision: str
    gap: float
    summary: str


def check_precision(engines: Sequence[str], int4: bool) -> None:
    if int4 and "ct2" in engines:
        raise ExportError(
            "edgemt writes no 4-bit weights for CTranslate2, which cannot run them on a CPU. "
            "Use --int4 with --engine onnx, or --int8."
        )


def _write_onnx(job: Job, folder: Path) -> Written:
    model, written = _write_plain_onnx(job, folder)
    if job.calibration is None:
        return written
    note("Rounding to 4 bits.")
    inputs = matrix_inputs(job.reference, job.calibration, folder / "inputs")
    # A language model is far less sure of its next token, so the same error shows as more nats.
    budget = MAX_DIVERGENCE_NATS if job.conventions.causal else GOOD_DIVERGENCE_NATS
    for mix in mixes(job.model, model, inputs):
        agreement, distance = _try_onnx(job, mix, folder)
        if agreement.divergence_nats <= budget:
            layers = [matrix for name, matrix in mix.matrices.items() if not is_table(name)]
            count = sum(matrix.blocks is not None for matrix in layers)
            precision = "int4" if count == len(layers) else f"int4+{written.precision}"
            summary = f"{agreement}; {count} of {len(layers)} layer matrices in 4 bits"
            return Written(precision, distance, summary)
    note("Warning: this model does not bear 4 bits, so it is written as with --int8.")
    _try_onnx(job, model, folder)
    return written


def _write_plain_onnx(job: Job, folder: Path) -> tuple[Model, Written]:
    model = balance_output(job.model, keep_tied=True) if job.int8 else job.model
    rounded = quantize(model) if job.int8 else model
    plain, distance = _try_onnx(job, rounded, folder)
    unpromoted = Written("int8" if job.int8 else "float32", distance, f"{plain}; no layer promoted")
    if plain.divergence_nats <= GOOD_DIVERGENCE_NATS:
        return rounded, unpromoted

    note(f"Plain int8 is far from float32 ({plain}). Looking for sensitive layers.")
    goal = min(GOOD_DIVERGENCE_NATS, plain.divergence_nats * _SHARE_LEFT_BY_PROMOTION)
    ranked = job.reference.by_sensitivity()
    for count in (2**power for power in range(len(ranked).bit_length() - 1)):
        mix = quantize(model, keep=ranked[:count])
        agreement, distance = _try_onnx(job, mix, folder)
        if agreement.divergence_nats <= goal:
            kept = ", ".join(sorted(ranked[:count]))
            return mix, Written("int8+float32", distance, f"{agreement}; kept in float32: {kept}")
    if plain.divergence_nats <= MAX_DIVERGENCE_NATS:
        note(_WARNING)
        _try_onnx(job, rounded, folder)
        return rounded, unpromoted
    raise ExportError(
        f"This model does not survive int8, even with its {count} most sensitive matrices in "
        f"float32 ({agreement}). Export it with --float32."
    )


def _try_onnx(job: Job, model: Model, folder: Path) -> tuple[Agreement, float]:
    shutil.rmtree(folder, ignore_errors=True)
    write_onnx(model, folder)
    engine = load_onnx(folder, job.conventions, threads=1)
    return job.reference.agreement(engine), gap(engine, job.reference.sentences)


def _write_ct2(job: Job, folder: Path) -> Written:
    with needs_extra("ct2"):
        from edgemt_export.ct2_writer import write_ct2

    def attempt(model: Model) -> float:
        shutil.rmtree(folder, ignore_errors=True)
        dense = replace(model, sparse=frozenset())
        write_ct2(quantize(dense) if job.int8 else dense, job.conventions, folder)
        return gap(load_engine("ct2", folder, job.conventions, 1), job.reference.sentences)

    distance = attempt(job.model)
    if job.int8 and distance > _GAP_WORTH_A_TABLE:
        distance = attempt(balance_output(job.model, keep_tied=False))
    summary = f"log-probabilities within {distance:.4f} of float32 on average"
    if not distance <= (MAX_INT8_GAP if job.int8 else MAX_FLOAT32_GAP):
        raise ExportError(
            f"CTranslate2 does not reproduce this model ({summary}), and it cannot keep single "
            f"layers in float32. Export with --engine onnx{', or with --float32' * job.int8}."
        )
    if distance > GOOD_INT8_GAP:
        note(_WARNING)
    return Written("int8" if job.int8 else "float32", distance, summary)


WRITERS: Mapping[str, Callable[[Job, Path], Written]] = {"onnx": _write_onnx, "ct2": _write_ct2}
