"""What only a process of its own can show: fork, exit, signals, pipes and a memory cap."""

import os
import shutil
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Needs fork and signals.")

# Only a hang reaches this.
PATIENCE = 120
OPENING = """
import os, signal, sys, threading, warnings
from edgemt import EdgemtError, Stop, Translator
warnings.simplefilter("ignore", DeprecationWarning)
onnx, ct2 = (Translator(sys.argv[1], engine=name, threads=2) for name in ("onnx", "ct2"))

def say(translator):
    return [result.text for result in translator.translate_batch(["Yes.", "No."], raw=True)]

class Watched(Stop):
    def __init__(self, then=lambda: None):
        super().__init__()
        self.seen, self.then = threading.Semaphore(0), then
    def check(self):
        self.seen.release()
        self.then()
"""
FORK = """
expected = say(onnx), say(ct2)

def in_child(*openers):
    if not os.fork():
        signal.alarm(100)
        for opener in openers:
            try:
                print(say(opener()) in expected, flush=True)
            except EdgemtError as error:
                print(str(error).partition(".")[0].partition(",")[0], flush=True)
        ct2.close()
        sys.exit()
    assert os.wait()[1] == 0

in_child(lambda: onnx, lambda: ct2, lambda: Translator(sys.argv[1], engine="ct2"))
resume = threading.Event()
stop = Watched(resume.wait)
threading.Thread(target=lambda: onnx.translate("Yes.", raw=True, stop=stop)).start()
stop.seen.acquire()
in_child(lambda: onnx)
resume.set()
assert (say(onnx), say(ct2)) == expected
"""
EXIT = """
def forever(translator, stop):
    while True:
        translator.translate_batch(["Good morning."] * 8, raw=True, stop=stop)

def after_main():
    threading.main_thread().join()
    print(len(say(onnx)))

for translator in (onnx, ct2):
    stop = Watched()
    threading.Thread(target=forever, args=(translator, stop), daemon=True).start()
    for _ in range(10):
        stop.seen.acquire()
threading.Thread(target=after_main).start()
"""
CAPPED = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The cap would count what it reserves for each core.
resource.setrlimit(resource.RLIMIT_DATA, (512_000_000, 512_000_000))
from edgemt import Translator
lines = [f"The train from platform {number} is late again." for number in range(32)]
translator = Translator(sys.argv[1], threads=4)
results = translator.translate_batch(["Good morning.", *lines], "auto", "de")
print(results[0].text)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.fixture(scope="module")
def bundle(twin_bundle, tmp_path_factory):
    """Read-only, at an awkward path."""
    folder = shutil.copytree(
        twin_bundle("marian"), tmp_path_factory.mktemp("x") / "mon modèle 模型"
    )
    for path in [folder, *folder.rglob("*")]:
        path.chmod(path.stat().st_mode & ~0o222)
    return folder


def start(*arguments, **streams):
    unset = ("OMP_NUM_THREADS", "PYTHONUNBUFFERED")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | streams
    return subprocess.Popen([sys.executable, *arguments], env=environment, text=True, **streams)


def finish(process, text=None):
    try:
        output, errors = process.communicate(text, timeout=PATIENCE)
    finally:
        process.kill()
    return process.returncode, output, errors


def edgemt(*arguments, **streams):
    """A shell's background job ignores Ctrl-C, and would pass that on."""
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    script = f"{listen}; from edgemt.cli import main; raise SystemExit(main())"
    return start("-c", script, *arguments, **streams)


def test_a_forked_child_gets_a_result_or_a_reason(bundle):
    status, output, errors = finish(start("-c", OPENING + FORK, bundle))
    assert (status, errors) == (0, "")
    assert output.splitlines() == [
        "True",
        "The ct2 engine was loaded before a fork",
        "True",
        "This process was forked during a translation",
    ]


def test_the_process_exits_while_both_engines_are_at_work(bundle):
    assert finish(start("-c", OPENING + EXIT, bundle)) == (0, "2\n", "")


def test_ctrl_c_ends_quietly(bundle):
    process = edgemt("translate", "-m", bundle, "--raw", "--json", "--threads", "2")
    for text in ("Yes.\n", "Good morning.\n" * 2000):
        process.stdin.write(text)
        process.stdin.flush()
        if text == "Yes.\n":
            process.stdout.readline()
    process.send_signal(signal.SIGINT)
    status, _, errors = finish(process)
    assert status == 130 and all(line.startswith("warning:") for line in errors.splitlines())


@pytest.mark.parametrize("command", ["models", "translate"])
def test_a_closed_pipe_ends_quietly(bundle, command):
    reader, writer = os.pipe()
    os.close(reader)
    options = ["-m", bundle, "42"] * (command == "translate")
    process = edgemt(command, *options, stdout=writer)
    os.close(writer)
    assert finish(process) == (0, None, "")


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the cap misses mapped memory.")
def test_t5_small_translates_under_a_cap_of_512_mb(t5_small):
    status, output, errors = finish(start("-c", CAPPED, t5_small))
    assert (status, errors) == (0, "")
    translation, peak_kb = output.splitlines()
    assert translation == "Guten Morgen." and int(peak_kb) < 500_000
