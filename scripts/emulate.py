"""Runs a bundle under qemu-user on other processors, and compares it with this machine.

    python scripts/emulate.py models/t5-small captions/test en de

A Cortex-A72 (Raspberry Pi 4) gets the real aarch64 wheels. A Haswell is x86 with AVX2 but without
VNNI. This shows correctness, never speed. Needs qemu-user, libc6-arm64-cross and micromamba.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import sacrebleu

from edgemt.console import table
from edgemt.files import read_lines

ROOT = Path(__file__).resolve().parents[1]
MAX_CHRF_GAP = 1.0
# Translates with default settings, and tells which graphs that loaded.
PROBE = """
import json, sys
from edgemt import Translator
from edgemt.engines.onnx import session

graphs, load = [], session.Session.__init__
session.Session.__init__ = lambda self, graph: load(self, graph) or graphs.append(str(graph))
bundle, *pair = sys.argv[1:]
results = Translator(bundle).translate_batch(lines := json.load(sys.stdin), *pair)
alone = Translator(bundle).translate(lines[0], *pair)
json.dump({"texts": [alone.text, *(one.text for one in results[1:])], "graphs": graphs}, sys.stdout)
"""
A72 = {
    "Features": "fp asimd evtstrm crc32 cpuid",
    "CPU implementer": "0x41",
    "CPU architecture": "8",
    "CPU variant": "0x0",
    "CPU part": "0xd08",
    "CPU revision": "3",
}


def cortex_a72(home: Path) -> list[str | Path]:
    if not (home / "bin").is_dir():
        create = ["micromamba", "create", "-qy", "-p", home, "--platform", "linux-aarch64"]
        subprocess.run([*create, "-c", "conda-forge", "python=3.11"], check=True)
    if not (home / "site").is_dir():
        install = [sys.executable, "-m", "pip", "install", "-q", "--target", home / "site"]
        platforms = [f"--platform=manylinux{tag}_aarch64" for tag in ("_2_28", "2014")]
        wheels = ["--python-version=3.11", "--only-binary=:all:", *platforms]
        subprocess.run([*install, *wheels, ROOT], check=True)
    # onnxruntime reads /proc/cpuinfo, and older versions of qemu would show it the host's.
    (home / "sysroot/proc").mkdir(parents=True, exist_ok=True)
    cores = ({"processor": core, **A72} for core in range(os.cpu_count() or 1))
    blocks = ("".join(f"{key}\t: {value}\n" for key, value in core.items()) for core in cores)
    (home / "sysroot/proc/cpuinfo").write_text("\n".join(blocks) + "\n")
    if not (home / "sysroot/lib").exists():
        (home / "sysroot/lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    path = f"PYTHONPATH={ROOT / 'runtime'}:{home / 'site'}"
    qemu = ["qemu-aarch64", "-cpu", "cortex-a72", "-L", home / "sysroot", "-E", path]
    return [*qemu, home / "bin/python3.11"]


def float_matrices(graph: Path, has_nbits_kernel: bool) -> int:
    """Products with stored float weights, or with packed ones that would be unpacked to floats."""
    model = onnx.load(graph, load_external_data=False).graph
    stored = {tensor.name for tensor in model.initializer if tensor.external_data}
    return sum(
        (node.op_type in ("MatMul", "Gemm") and node.input[1] in stored)
        or (node.op_type == "MatMulNBits" and not has_nbits_kernel)
        for node in model.node
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("bundle", "prefix", "source", "target"):
        parser.add_argument(name)
    parser.add_argument("--sentences", type=int, default=50)
    parser.add_argument("--arm-python", type=Path, default=ROOT / "runs/aarch64")
    given = parser.parse_args()
    lines, references = (
        read_lines(Path(f"{given.prefix}.{code}"))[: given.sentences]
        for code in (given.source, given.target)
    )
    machines = {
        "this machine": [sys.executable],
        "Cortex-A72": cortex_a72(given.arm_python),
        "Haswell": ["qemu-x86_64", "-cpu", "Haswell", sys.executable],
    }
    rows, results = [["processor", "chrF", "lines that differ", "float matrices"]], []
    for name, python in machines.items():
        command = [*python, "-c", PROBE, given.bundle, given.source, given.target]
        found = json.loads(subprocess.check_output(command, input=json.dumps(lines).encode()))
        chrf = sacrebleu.corpus_chrf(found["texts"], [references]).score
        floats = sum(
            float_matrices(Path(one), name != "Cortex-A72") for one in set(found["graphs"])
        )
        results.append((chrf, floats, found["texts"]))
        differing = sum(map(str.__ne__, found["texts"], results[0][2]))
        rows.append([name, f"{chrf:.2f}", str(differing), str(floats)])
    print(table(rows))
    return any(abs(chrf - results[0][0]) > MAX_CHRF_GAP or floats for chrf, floats, _ in results)


if __name__ == "__main__":
    sys.exit(main())
