"""One engine of a bundle."""

from edgemt import Translator
from edgemt.engines import open_engine
from edgemt.store import open_bundle
from edgemt_bench.workers.harness import Job, Translate, versions
from edgemt_bench.workers.public import drive, drive_engine


def load(job: Job) -> Translate:
    if not job["forced_tokens"]:
        return drive(Translator(job["folder"], engine=job["engine"], threads=job["threads"]), job)
    bundle = open_bundle(job["folder"])
    tokenizer = bundle.tokenizer()
    engine = open_engine(bundle, job["engine"], tokenizer.conventions, job["threads"])
    return drive_engine(tokenizer, engine, job)


def details(job: Job) -> dict[str, str]:
    return versions("ctranslate2" if job["engine"] == "ct2" else "onnxruntime")
