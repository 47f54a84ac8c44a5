"""optimum's ONNX export with dynamic int8. This runs in optimum's own environment."""

import json
import platform
import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnxruntime
import torch
from optimum.onnxruntime import AutoQuantizationConfig, ORTModelForSeq2SeqLM, ORTQuantizer

from edgemt_bench.workers.harness import Job, Translate, versions
from edgemt_bench.workers.pieces import Pieces

_BATCH_SIZE = 32
_MAX_TOKENS = 256


def main(checkpoint: str, output: str) -> None:
    """Exports and quantizes."""
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    recipe = AutoQuantizationConfig.arm64 if is_arm else AutoQuantizationConfig.avx2
    with tempfile.TemporaryDirectory() as floats:
        # The quantizer does not look inside a merged decoder's branches.
        model = ORTModelForSeq2SeqLM.from_pretrained(checkpoint, export=True, use_merged=False)
        model.save_pretrained(floats)
        for graph in Path(floats).glob("*.onnx"):
            ORTQuantizer.from_pretrained(floats, file_name=graph.name).quantize(
                recipe(is_static=False), save_dir=output, file_suffix=""
            )
        model.generation_config.save_pretrained(output)


def load(job: Job) -> Translate:
    pieces = Pieces(job)
    source_ids, target_ids = json.loads(Path(job["vocabularies"]).read_bytes())
    spellings = {row: piece for piece, row in target_ids.items()}
    torch.set_num_threads(job["threads"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job["threads"]
    model = ORTModelForSeq2SeqLM.from_pretrained(job["folder"], session_options=options)
    pad = model.config.pad_token_id

    def generate(sources: Sequence[Sequence[str]]) -> list[tuple[str, int]]:
        rows = [[source_ids.get(piece, source_ids["<unk>"]) for piece in row] for row in sources]
        width, skipped = max(map(len, rows)), len(job["prefix"])
        ids = torch.tensor([row + [pad] * (width - len(row)) for row in rows])
        sequences = model.generate(
            input_ids=ids,
            attention_mask=(ids != pad).long(),
            forced_bos_token_id=target_ids[job["prefix"][0]] if skipped else None,
            num_beams=job["beam"],
            min_new_tokens=(job["forced_tokens"] or 0) + skipped,
            max_new_tokens=(job["forced_tokens"] or _MAX_TOKENS) + skipped,
        )
        outputs = [
            [spellings.get(token, "<unk>") for token in row if token != pad]
            for row in sequences[:, 1 + skipped :].tolist()
        ]
        return [(pieces.decode(output), len(output)) for output in outputs]

    def translate(rows: Sequence[int]) -> list[tuple[str, int]]:
        sources = [pieces.encode(job["sentences"][row]) for row in rows]
        order = sorted(range(len(sources)), key=lambda row: len(sources[row]))
        found: dict[int, tuple[str, int]] = {}
        for start in range(0, len(order), _BATCH_SIZE):
            batch = order[start : start + _BATCH_SIZE]
            found.update(zip(batch, generate([sources[row] for row in batch]), strict=True))
        return [found[row] for row in range(len(sources))]

    return translate


def details(job: Job) -> dict[str, str]:
    return versions("optimum-onnx", "onnxruntime", "transformers")
