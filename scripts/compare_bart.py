"""Runs facebook/bart-large-cnn on both engines, and compares its token ids with transformers'.

BART shares its graph code with Marian, M2M100, NLLB and mBART-50, so this tries that code on
real weights. Its byte-level tokenizer is not one of ours, which keeps it out of the families.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from edgemt.engines import load_engine
from edgemt.engines.base import Engine, Floats, Forced, Request
from edgemt.tokenizer import Conventions
from edgemt_export.balance import balance_output
from edgemt_export.checkpoints.locate import Checkpoint, read_json
from edgemt_export.checkpoints.weights import read_model
from edgemt_export.ct2_writer import write_ct2
from edgemt_export.families import Family
from edgemt_export.onnx_writer import write_onnx
from edgemt_export.quantize import quantize

HUB_ID = "facebook/bart-large-cnn"
BART = Family(
    name="bart", pre_norm=False, embedding_norm=True, positions="learned", first_position=2
)
BEGIN, END, UNKNOWN = 0, 2, 3
CONVENTIONS = Conventions(
    routes=[],
    source_end=END,
    source_unknown=UNKNOWN,
    start=END,
    end=END,
    unknown=UNKNOWN,
    banned=[],
    max_source_tokens=1024,
    max_target_tokens=1024,
    foreign={},
    tidies=False,
)
MAX_TOKENS = 24
TEXTS = [
    "The city council voted on Monday to close the old bridge. Engineers had found deep cracks.",
    "Scientists at Oxford say that the glacier has lost 30 metres of ice since 1990.",
    "Heavy rain flooded the station overnight, and no trains will run to Hamburg until Friday.",
    "The museum reopens in May after three years of repairs. Entry will be free for children.",
]


@torch.inference_mode()
def run_original(folder: Path) -> tuple[list[Forced], Floats]:
    """The greedy outputs, and the log-probability of each token after the forced one."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32).eval()
    plain = {"num_beams": 1, "min_length": 0, "max_length": None, "no_repeat_ngram_size": 0}
    pairs, scores = [], []
    for text in TEXTS:
        source = tokenizer(text, return_tensors="pt").input_ids
        output = model.generate(
            source, max_new_tokens=1 + MAX_TOKENS, forced_eos_token_id=None, **plain
        )
        logits = model(source, decoder_input_ids=output[:, :-1]).logits[0]
        scores.append(logits.log_softmax(-1).gather(1, output[:, 1:].T)[1:, 0].numpy())
        pairs.append(Forced(source[0].tolist(), output[0, 1:].tolist()))
    return pairs, np.concatenate(scores)


def engines(folder: Path) -> Iterator[tuple[str, Engine]]:
    config = read_json(folder / "config.json")
    model = read_model(
        Checkpoint(origin=HUB_ID, licence="mit", folder=folder, config=config, family=BART)
    )
    for precision in ("float32", "int8"):
        for name in ("onnx", "ct2"):
            form = model
            if precision == "int8":
                form = quantize(balance_output(model, keep_tied=name == "onnx"))
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                place = Path(scratch, name)
                if name == "onnx":
                    write_onnx(form, place)
                else:
                    write_ct2(form, CONVENTIONS, place)
                yield f"{name} {precision}", load_engine(name, place, CONVENTIONS, threads=1)


def main() -> None:
    folder = Path(snapshot_download(HUB_ID, allow_patterns=["*.json", "model.safetensors"]))
    pairs, expected = run_original(folder)
    requests = [Request(source=it.source, prefix=[BEGIN], max_tokens=MAX_TOKENS) for it in pairs]
    for name, engine in engines(folder):
        same = sum(
            list(found.ids) == [token for token in pair.target[1:] if token != END]
            for found, pair in zip(engine.generate(requests), pairs, strict=True)
        )
        errors = np.abs(np.concatenate([it[1:] for it in engine.score(pairs)]) - expected)
        print(
            f"{name}: same ids for {same} of {len(pairs)} texts; {len(errors)} log-probabilities "
            f"off by {np.median(errors):.1e} (median), {errors.mean():.1e} (mean), "
            f"{errors.max():.1e} (largest)",
            flush=True,
        )


if __name__ == "__main__":
    main()
