"""The checkpoint in transformers, behind the same Translator as a bundle."""

from pathlib import Path

from edgemt.errors import InputError, needs_extra
from edgemt.tokenizer import Tokenizer
from edgemt_bench.workers.harness import Job, Translate, versions
from edgemt_bench.workers.public import drive_engine
from edgemt_export.checkpoints.locate import locate

with needs_extra("train"):
    import torch

    from edgemt_export.original import TorchEngine, load_original


def load(job: Job) -> Translate:
    if job["device"] == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device. Install its CUDA build, or use --device cpu.")
    torch.set_num_threads(job["threads"])
    tokenizer = Tokenizer.load(Path(job["tokenizer"]))
    with needs_extra("train"):
        model = load_original(locate(job["folder"])).to(job["device"])
    return drive_engine(tokenizer, TorchEngine(model, tokenizer.conventions), job)


def details(job: Job) -> dict[str, str]:
    device = torch.cuda.get_device_name() if job["device"] == "cuda" else "cpu"
    return {"device": device} | versions("torch", "transformers")
