"""Times one system in this process. It needs only the standard library, to weigh next to nothing.

A job and its result are JSON objects, which `processes.py` writes and reads.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

Job = Mapping[str, Any]
# Takes rows of the job's sentences. Gives each one's translation and its number of tokens.
Translate = Callable[[Sequence[int]], list[tuple[str, int]]]

_WARM_UP_ALONE = 3
_WARM_UP_BATCH = 16


def main(job_file: str, result_file: str) -> None:
    job = json.loads(Path(job_file).read_bytes())
    worker = importlib.import_module(f"{__package__}.{job['worker']}")
    translate: Translate = worker.load(job)
    translate([job["first"]])
    ready_at = time.perf_counter()

    rows = job["rows"]
    if job["alone"]:
        calls = [[row] for row in rows]
        warm_up = calls[:_WARM_UP_ALONE]
    else:
        calls, warm_up = [rows], [rows[:_WARM_UP_BATCH]]
    # A language model keeps what it has read, and must not meet a prompt twice.
    for call in () if job["reads_prompts"] else warm_up:
        translate(call)
    found, seconds = [], []
    for call in calls:
        started_at = time.perf_counter()
        found += translate(call)
        seconds.append(time.perf_counter() - started_at)

    result = {
        "peak_bytes": peak_resident_bytes(),
        "gpu_peak_bytes": _peak_gpu_bytes(),
        "ready_at": ready_at,
        "seconds": seconds,
        "outputs": [text for text, _ in found],
        "tokens": sum(tokens for _, tokens in found),
        "details": worker.details(job),
    }
    Path(result_file).write_text(json.dumps(result), "utf-8")


def peak_resident_bytes() -> int:
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    elif sys.platform == "darwin":  # noqa: RET505 (mypy follows only this form.)
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    else:
        # Linux's ru_maxrss starts from the parent's. VmHWM starts anew with each program.
        status = Path("/proc/self/status").read_bytes()
        return 1024 * int(status.partition(b"VmHWM:")[2].split()[0])


def versions(*packages: str) -> dict[str, str]:
    from importlib.metadata import version  # Late: it costs start-up time.

    return {package: version(package) for package in packages}


def _peak_gpu_bytes() -> int | None:
    torch = sys.modules.get("torch")
    return int(torch.cuda.max_memory_reserved()) if torch and torch.cuda.is_initialized() else None
