import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from edgemt.bundle import checksum
from edgemt.cli import main

EDGEMT = shutil.which("edgemt", path=Path(sys.executable).parent)
PAIR = ["--from", "en", "--to", "de"]


@pytest.fixture
def store(tmp_path, monkeypatch, t5_small):
    monkeypatch.setenv("EDGEMT_STORE", str(tmp_path))
    shutil.copytree(t5_small, tmp_path / "small")
    return tmp_path


def test_text_as_json(t5_small, capsys):
    assert main(["translate", "-m", str(t5_small), *PAIR, "--json", "Good morning."]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["text"], result["warnings"], result["target"]) == ("Guten Morgen.", [], "de")


def test_the_store_is_used_and_listed(store, capsys):
    assert main(["translate", *PAIR, "Good morning."]) == 0
    assert capsys.readouterr().out == "Guten Morgen.\n"
    assert main(["models"]) == 0
    listed = capsys.readouterr().out
    assert "small  en -> de, fr, ro" in listed and "Helsinki-NLP/opus-mt-zh-en" in listed


def test_each_line_of_stdin_is_answered_before_the_next_is_sent(t5_small):
    command = [EDGEMT, "translate", "-m", t5_small, *PAIR]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for line, expected in [("Good morning.\r\n", "Guten Morgen.\r\n"), ("\n", "\n")]:
            process.stdin.write(line.encode())
            process.stdin.flush()
            assert process.stdout.readline().decode() == expected
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "nowhere", "Hi"], "no bundle at nowhere"),
        (["--from", "en", "--to", "tlh", "Hi"], "en -> de, fr, ro"),
        (["Hi"], "--to"),
        ([*PAIR, "-i", "absent.txt"], "absent.txt: No such file"),
    ],
)
def test_a_mistake_exits_2_with_one_line(store, capsys, arguments, message):
    assert main(["translate", *arguments]) == 2
    captured = capsys.readouterr()
    assert captured.out == "" and message in captured.err and captured.err.count("\n") == 1


def test_check_notices_a_processor_that_computes_otherwise(twin_bundle, tmp_path, capsys):
    bundle = shutil.copytree(twin_bundle("marian"), tmp_path / "bundle")
    assert main(["check", str(bundle)]) == 0
    assert capsys.readouterr().out.count(": ok") == 3

    checks, manifest = (
        json.loads((bundle / name).read_bytes()) for name in ("checks.json", "manifest.json")
    )
    for sentence in checks["sentences"]:
        sentence["log_probs"] = [value - 0.5 for value in sentence["log_probs"]]
    (bundle / "checks.json").write_text(json.dumps(checks))
    manifest["checksums"]["checks.json"] = checksum(bundle / "checks.json")
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    assert main(["check", str(bundle)]) == 1
    assert "onnx: FAILED" in capsys.readouterr().out
