"""The whole command, with real processes."""

import json
import subprocess
import sys

import pytest
import sacrebleu

from edgemt import Translator
from edgemt_bench.layouts import search_layouts
from edgemt_bench.processes import Bench, Result
from edgemt_bench.report import Pass, Settings
from edgemt_bench.systems import System
from edgemt_bench.testset import read_test_set

PAIR = ("--from", "en", "--to", "de")
SENTENCES = ["The house is very small.", "", "We are going to Berlin tomorrow."]
REFERENCES = ["Das Haus ist sehr klein.", "", "Wir fahren morgen nach Berlin."]


@pytest.fixture
def files(tmp_path):
    """As Windows saves them, and with no line end after the last line."""
    for name, lines in {"test.en": SENTENCES, "test.de": REFERENCES}.items():
        (tmp_path / name).write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    return tmp_path / "test.en", tmp_path / "test.de"


@pytest.fixture
def measure(bench, tmp_path):
    def run(*arguments):
        path = tmp_path / "report.json"
        status, _, error = bench(*arguments, "--cache", tmp_path / "cache", "--json", path)
        assert status == 0, error
        return json.loads(path.read_bytes()), error

    return run


def test_a_bundle_and_its_peer_on_real_weights(measure, t5_small, files):
    data = ("--source", files[0], "--reference", files[1])
    peer = ("--stock-ct2", "--ct2-batch", 8, "--only", "batches")
    report, progress = measure(t5_small, "--engine", "onnx", *PAIR, *data, *peer, "--rounds", 2)
    ours, stock = report["runs"][0]["systems"]
    results = Translator(t5_small, threads=1).translate_batch(SENTENCES, "en", "de")
    assert ours["outputs"] == [result.text for result in results]
    assert stock["outputs"][:2] == REFERENCES[:2]
    bleu = report["summary"]["systems"][0]["grade"]["scores"]["BLEU"]["value"]
    assert bleu == pytest.approx(sacrebleu.corpus_bleu(ours["outputs"], [REFERENCES]).score)
    turns = ["stock" in line for line in progress.splitlines() if "in batches" in line]
    assert turns == [False, True, True, False]


def test_a_forced_length_holds_for_every_system(measure, twin, twin_bundle, files):
    peers = ("--checkpoint", twin("nllb"), "--stock-ct2", "--ct2-batch", 8, "--original")
    quick = ("--forced-tokens", 7, "--rounds", 1, "--only", "batches")
    report, _ = measure(twin_bundle("nllb"), *PAIR, "--source", files[0], *peers, *quick)
    assert [each["batched"][0]["tokens"] for each in report["runs"][0]["systems"]] == [14] * 4
    assert not any(each["grade"] for each in report["summary"]["systems"])


def test_a_device_needs_no_data_and_no_exporter(t5_small):
    absent = "sys.modules.update(dict.fromkeys(['torch', 'edgemt_export', 'ctranslate2']))"
    code = f"import sys; {absent}; from edgemt_bench.cli import main; sys.exit(main())"
    options = ["--engine", "onnx", "--rounds", "1", "--limit", "2", "--only", "latency"]
    out = subprocess.check_output(
        [sys.executable, "-c", code, t5_small, *options], encoding="utf-8"
    )
    assert "identical" in out and "BLEU" not in out


def test_a_peers_process_holds_nothing_of_ours_or_its_parents():
    pytest.importorskip("ctranslate2")
    code = (
        "import sys; from edgemt_bench.workers import harness, stock_ct2;"
        "peak = harness.peak_resident_bytes; before = peak(); b'x' * 100_000_000;"
        "print(before, peak(), *{'edgemt', 'onnxruntime', 'torch'} & set(sys.modules))"
    )
    ballast = b"x" * 300_000_000
    before, after, *imported = subprocess.check_output([sys.executable, "-c", code]).split()
    assert not imported
    assert int(before) < len(ballast)
    assert int(after) - int(before) == pytest.approx(100e6, rel=0.1)


def test_the_search_finds_the_fastest_layout(files):
    class Scripted(Bench):
        def measure(self, system, rows, alone, layout):
            seconds = abs(layout["batch_size"] - 32) + abs(layout["intra_threads"] - 2)
            peaks = {"peak_bytes": 0, "gpu_peak_bytes": None}
            return Result(Pass(start_seconds=0, seconds=[seconds], tokens=0, **peaks), {}, {})

    search = {"threads": 4, "beam": 1, "raw": False, "forced_tokens": None}
    settings = Settings(**search, rounds=1, latency_sentences=1, batches=True)
    bench = Scripted(read_test_set(("en", "de"), files[:1], [], [], None), settings)
    peer = System(name="peer", kind="stock_ct2", job={}, details={}, disk_bytes=0)
    found = search_layouts(bench, peer, [16, 32, 64])
    assert found.single == {"inter_threads": 1, "intra_threads": 2, "batch_size": 1}
    assert found.batched == {"inter_threads": 2, "intra_threads": 2, "batch_size": 32}


def test_blank_lines_at_the_end_do_not_count(files):
    files[0].write_text("One. \nTwo.\n\n \n")
    files[1].write_text("Eins.\n\n\n")
    data = read_test_set(("en", "de"), files[:1], files[1:], [], None)
    assert (data.sentences, data.references) == (["One.", "Two."], ["Eins.", ""])


def test_several_test_sets_are_domains(files):
    data = read_test_set(("en", "de"), files, files[::-1], [], 1)
    assert data.references == [REFERENCES[0], SENTENCES[0]]
    assert data.domains == [f"{path.parent.name}/{path.name}" for path in files]


def test_a_limit_does_not_hide_unequal_files(bench, t5_small, files):
    files[1].write_text("Eins\nZwei\n")
    data = ("--source", files[0], "--reference", files[1], "--limit", 1)
    status, _, error = bench(t5_small, *PAIR, *data)
    assert status == 2 and "has 3 lines" in error and "has 2" in error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--baseline", "typo"], "t5-small/onnx, t5-small/ct2"),
        (["--to", "ja"], "no check sentences"),
        (["--reference", "test.de"], "--source"),
        (["--beam", "9999"], "failed: The beam must be"),
    ],
)
def test_mistakes_are_named(bench, t5_small, options, message):
    status, _, error = bench(t5_small, *options)
    assert status == 2 and message in error and "Traceback" not in error
