"""The checkpoint in transformers, behind the same Translator as a bundle."""

from dataclasses import asdict
from pathlib import Path

from edgemt import Prompting
from edgemt.errors import InputError, needs_extra
from edgemt.tokenizer import Tokenizer
from edgemt_bench.workers.harness import Job, Translate, versions
from edgemt_bench.workers.public import drive_engine
from edgemt_export.adapters import soft_prompt
from edgemt_export.checkpoints.locate import locate, read_json

with needs_extra("train"):
    import torch

    from edgemt_export.original import engine_for, load_original


def load(job: Job) -> Translate:
    if job["device"] == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device. Install its CUDA build, or use --device cpu.")
    torch.set_num_threads(job["threads"])
    tokenizer = Tokenizer.load(Path(job["tokenizer"]))
    with needs_extra("train"):
        model = load_original(locate(job["folder"])).to(job["device"])
    if not job["soft_prompt"]:
        return drive_engine(tokenizer, engine_for(model, tokenizer.conventions), job)
    folder = Path(job["soft_prompt"])
    trained = read_json(folder / soft_prompt.CONFIG)
    engine = engine_for(model, tokenizer.conventions, {"soft": soft_prompt.read_tag(folder)})
    asked = Prompting(**job["prompting"])
    prompting = asked.over(Prompting(template=trained["template"], instruction=False))
    job = {**job, "prompting": asdict(prompting)}
    return drive_engine(tokenizer, engine, job, {"soft": [trained["target"]]})


def details(job: Job) -> dict[str, str]:
    device = torch.cuda.get_device_name() if job["device"] == "cuda" else "cpu"
    return {"device": device} | versions("torch", "transformers")
