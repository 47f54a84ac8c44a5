import pytest

from edgemt_bench.cli import main
from edgemt_bench.report import Measurement, Pass, Report, Run, Settings
from edgemt_bench.testset import TestSet

SENTENCES = ["The dog sleeps in the garden.", "We leave for Berlin early tomorrow."]
REFERENCES = ["Der Hund schläft im Garten.", "Wir fahren morgen früh nach Berlin."]


@pytest.fixture
def bench(capsys):
    """Runs the command, and gives its status, stdout and stderr."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def system():
    """A made-up measurement. `rounds` has the seconds of each sentence in each round."""

    def make(name, kind="bundle", outputs=REFERENCES, rounds=((0.1, 0.1),), batch_mb=200):
        def one_pass(seconds, megabytes):
            peaks = {"peak_bytes": megabytes * 10**6, "gpu_peak_bytes": None}
            return Pass(start_seconds=0.5, seconds=seconds, tokens=20, **peaks)

        return Measurement(
            name=name,
            kind=kind,
            details={},
            disk_bytes=10**6,
            single=[one_pass(seconds, 100) for seconds in rounds],
            batched=[one_pass([0.1], batch_mb)],
            outputs=outputs,
            same_output={},
        )

    return make


@pytest.fixture
def report(tmp_path):
    """Writes a report of these systems, and gives its path."""

    def write(name, *systems, **data):
        search = {"threads": 1, "beam": 1, "raw": False, "forced_tokens": None}
        settings = Settings(**search, rounds=1, latency_sentences=2, batches=True)
        run = Run(date="", machine={}, versions={}, settings=settings, systems=systems)
        data = {"sentences": SENTENCES, "references": REFERENCES} | data
        path = tmp_path / f"{name}.json"
        Report(TestSet(name="tiny", source="en", target="de", **data), [run]).save(path, {})
        return path

    return write
