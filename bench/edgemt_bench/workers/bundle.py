"""One engine of a bundle."""

from edgemt import Translator
from edgemt.engines import open_engine
from edgemt.store import open_bundle
from edgemt_bench.workers.harness import Job, Translate, versions
from edgemt_bench.workers.public import drive, drive_engine


def load(job: Job) -> Translate:
    if not job["forced_tokens"]:
        given = {name: job.get(name) for name in ("engine", "threads", "memory")}
        return drive(Translator(job["folder"], **given), job)
    bundle = open_bundle(job["folder"])
    tokenizer = bundle.tokenizer()
    engine = open_engine(bundle, job["engine"], tokenizer.conventions, job["threads"])
    adapters = {name: entry.targets for name, entry in bundle.manifest.adapters.items()}
    return drive_engine(tokenizer, engine, job, adapters)


def details(job: Job) -> dict[str, str]:
    return versions("ctranslate2" if job["engine"] == "ct2" else "onnxruntime")
