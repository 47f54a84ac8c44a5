"""Times `edgemt serve` against the library, in turns, and checks every answer.

python scripts/measure_server.py BUNDLE SOURCE_FILE FROM TO [--threads N]

Each client sends one sentence, and the next when it has the answer. The exit status is 1 if an
answer differs from the library's. Use an int8 ONNX bundle: its output is the same in any batch.
"""

import argparse
import asyncio
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import aiohttp

from edgemt import Translator
from edgemt.console import positive
from edgemt.files import read_lines


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("bundle", "source_file", "source", "target"):
        parser.add_argument(name)
    for flag, default, meaning in (
        ("--threads", 1, "for the library and for the server"),
        ("--rounds", 2, "of each comparison"),
        ("--clients", 32, "at once"),
        ("--sentences", 480, "in a round of throughput"),
        ("--latency-sentences", 30, "in a round of latency"),
    ):
        parser.add_argument(flag, type=positive, default=default, help=f"{meaning} ({default})")
    return parser.parse_args()


@contextmanager
def server(bundle, threads):
    command = [sys.executable, "-c", "from edgemt.cli import main; raise SystemExit(main())"]
    command += ["serve", "-m", bundle, "--threads", str(threads), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = process.stderr.readline()
            if not said.startswith("Serving on"):
                raise SystemExit(said + process.stderr.read())
            yield said.split()[2]
        finally:
            process.terminate()


async def ask(session, lines, clients, arguments):
    answers, left = [None] * len(lines), enumerate(lines)

    async def client():
        for index, line in left:
            fields = {"q": line, "source": arguments.source, "target": arguments.target}
            async with session.post("/translate", json=fields) as response:
                answers[index] = (await response.json())["translatedText"]

    await asyncio.gather(*(client() for _ in range(clients)))
    return answers


async def compare(ways, portions, rounds):
    """Each way's seconds in each round, and how many answers differ. They take turns to start."""
    seconds, wrong = {name: [0.0] * rounds for name in ways}, 0
    for round_ in range(rounds):
        for turn, lines in enumerate(portions, round_):
            answers = []
            for name in sorted(ways, reverse=bool(turn % 2)):
                started = time.perf_counter()
                answers.append(await ways[name](lines))
                seconds[name][round_] += time.perf_counter() - started
            wrong += sum(one != other for one, other in zip(*answers, strict=True))
    return seconds["library"], seconds["server"], wrong


def ratio(above, below):
    ratios = [one / other for one, other in zip(above, below, strict=True)]
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"


async def measure(arguments, translator, session):
    lines = [line for line in read_lines(Path(arguments.source_file)) if line]
    many, few = lines[: arguments.sentences], lines[: arguments.latency_sentences]

    async def library(lines):
        results = translator.translate_batch(lines, arguments.source, arguments.target)
        return [result.text for result in results]

    ways = {
        "library": library,
        "server": lambda own: ask(session, own, arguments.clients, arguments),
    }
    await compare(ways, [few[:1], few], rounds=1)  # To warm up.

    direct, served, wrong = await compare(ways, [many], arguments.rounds)
    rates = [len(many) / statistics.median(seconds) for seconds in (served, direct)]
    print(
        f"{arguments.clients} clients: server {rates[0]:.1f}, translate_batch {rates[1]:.1f} "
        f"sentences a second: {ratio(direct, served)}; {wrong} answers differ"
    )
    direct, served, also_wrong = await compare(ways, [[line] for line in few], arguments.rounds)
    means = [1000 * statistics.median(seconds) / len(few) for seconds in (served, direct)]
    print(
        f"one client: server {means[0]:.1f}, library {means[1]:.1f} ms a sentence: "
        f"{ratio(served, direct)}; {also_wrong} answers differ"
    )
    return int(wrong + also_wrong > 0)


async def main(arguments):
    with (
        Translator(arguments.bundle, threads=arguments.threads) as translator,
        server(arguments.bundle, arguments.threads) as url,
    ):
        async with aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0)) as session:
            return await measure(arguments, translator, session)


if __name__ == "__main__":
    raise SystemExit(asyncio.run(main(parse_arguments())))
