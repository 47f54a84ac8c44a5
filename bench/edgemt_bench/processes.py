"""Starts the fresh processes in which systems are converted and measured."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from edgemt.errors import EdgemtError
from edgemt_bench.report import Pass, Settings
from edgemt_bench.systems import System
from edgemt_bench.testset import TestSet

# Lends this one package to a Python that may belong to another environment.
_LAUNCH = (
    "import sys; sys.path.insert(0, {home!r}); import edgemt_bench; del sys.path[0]; "
    "from edgemt_bench.workers.{module} import main; main(*sys.argv[1:])"
)


@dataclass(frozen=True, slots=True)
class Result:
    timing: Pass
    # By the sentence's row in the test set.
    outputs: Mapping[int, str]
    details: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Bench:
    """What is the same for every system."""

    data: TestSet
    settings: Settings

    def measure(
        self, system: System, rows: Sequence[int], alone: bool, layout: Mapping[str, Any]
    ) -> Result:
        """Translates these sentences, each `alone` or all in one call."""
        sentences = self.data.sentences
        job = {
            **asdict(self.settings),
            **self.data.job,
            **system.job,
            **layout,
            "worker": system.kind,
            "reads_prompts": system.reads_prompts,
            "first": min(self.data.filled_rows, key=lambda row: len(sentences[row])),
            "rows": rows,
            "alone": alone,
        }
        with tempfile.TemporaryDirectory() as folder:
            job_file, result_file = Path(folder, "job.json"), Path(folder, "result.json")
            job_file.write_text(json.dumps(job), "utf-8")
            started_at = time.perf_counter()  # This clock is the same in every process.
            run(system.name, [*worker_command(system.python, "harness"), job_file, result_file])
            result = json.loads(result_file.read_bytes())
        outputs = dict(zip(rows, result.pop("outputs"), strict=True))
        details, start_seconds = result.pop("details"), result.pop("ready_at") - started_at
        return Result(Pass(start_seconds=start_seconds, **result), outputs, details)


def worker_command(python: str, module: str) -> list[str]:
    """Calls `main` of a module in `workers` with the arguments that follow."""
    return [python, "-c", _LAUNCH.format(home=str(Path(__file__).parents[1]), module=module)]


def run(name: str, command: Sequence[str | Path]) -> None:
    """Keeps a library's chatter out of the results, and reports a failure in one line."""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1", "PYTHONIOENCODING": "utf-8"}
    done = subprocess.run(command, capture_output=True, env=environment, check=False)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines()
        if done.returncode < 0 or not lines:
            raise EdgemtError(f"{name} was ended (status {done.returncode}). Is memory short?")
        raise EdgemtError(f"{name} failed: {_cause(lines)}")


def _cause(traceback: Sequence[str]) -> str:
    """What follows the last frame. Our own messages need no class name before them."""
    frames = [at for at, line in enumerate(traceback) if line.startswith("  ")]
    message = " ".join(traceback[frames[-1] + 1 :] if frames else ()) or traceback[-1]
    return message.partition(": ")[2] if message.startswith("edgemt") else message
