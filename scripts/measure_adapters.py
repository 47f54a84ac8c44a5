"""Measures adapters that stay beside the base: quality, size, and the cost in time.

python scripts/measure_adapters.py ADAPTED PLAIN --case NAME TEST_PREFIX [MERGED] ...

ADAPTED has the adapters, PLAIN is the same base without them, and MERGED is the export of one
adapter's own folder. Everything runs on one thread, without the text pipeline.
"""

import argparse
import statistics
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import sacrebleu

from edgemt import Translator, console
from edgemt.bundle import Bundle
from edgemt.engines import open_engine
from edgemt.engines.base import Request, Search
from edgemt.engines.onnx.adapters import Adapters
from edgemt.engines.onnx.layout import adapter_file
from edgemt.files import read_lines
from edgemt.routes import find_direction

# Every system writes the same number of tokens, so that wordier adapters do not look slower.
TOKENS = 24


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def quality(options, name, prefix, merged=None):
    sources, references = (
        read_lines(Path(f"{prefix}.{code}"))[: options.limit]
        for code in (options.source, options.target)
    )

    def bleu(bundle, adapter=None):
        with Translator(bundle, threads=1, engine="onnx", adapter=adapter) as translator:
            results = translator.translate_batch(
                sources, source=options.source, target=options.target, raw=True
            )
        return f"{sacrebleu.corpus_bleu([each.text for each in results], [references]).score:.2f}"

    folder = options.adapted / "onnx"
    files = folder.glob(adapter_file(folder, name, "*").name)
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    scores = bleu(options.plain), bleu(options.adapted, name), bleu(merged) if merged else "-"
    return [name, *scores, f"{megabytes:.2f}"]


def speed(options, names):
    """Each system's time as a share of the plain bundle's, over interleaved rounds."""
    tokenizer = Bundle.open(options.plain).tokenizer()
    conventions = tokenizer.conventions
    marks = find_direction(conventions.routes, options.source, options.target).marks
    lines = read_lines(Path(f"{options.case[0][1]}.{options.source}"))[: options.batch]
    sources = [tokenizer.frame(tokenizer.encode(line), marks) for line in lines]
    requests = [Request(source=ids, prefix=marks.forced, max_tokens=TOKENS) for ids in sources]
    plain, adapted = (
        open_engine(Bundle.open(path), "onnx", conventions, threads=1)
        for path in (options.plain, options.adapted)
    )
    search = Search(banned=[conventions.end])
    systems = {"plain": (plain, search), "base": (adapted, search)}
    systems |= {name: (adapted, replace(search, adapter=name)) for name in names}

    def ratios(batches):
        rounds = []
        for _ in range(options.rounds + 1):  # The first one warms up.
            rounds.append(dict.fromkeys(systems, 0.0))
            for batch in batches:
                for name, (engine, search) in systems.items():
                    rounds[-1][name] += seconds(partial(engine.generate, batch, search))
        shares = {name: [each[name] / each["plain"] for each in rounds[1:]] for name in systems}
        return shares, statistics.median(each["plain"] for each in rounds[1:]) / len(batches)

    alone, sentence_seconds = ratios([[request] for request in requests[: options.sentences]])
    batched, _ = ratios([requests])
    # Only an adapter's first use loads anything. The systems above take turns at every sentence.
    store = Adapters(options.adapted / "onnx", names)
    rows = [["adapter", "time alone", "time batched", "first switch / one sentence"]]
    for name in ("base", *names):
        switch = seconds(partial(store.get, name)) if name in names else 0
        share = f"{switch * 1000:.1f} ms / {sentence_seconds * 1000:.0f} ms"
        rows.append([name, spread(alone[name]), spread(batched[name]), share])
    return rows


def spread(shares):
    return f"{statistics.median(shares):.3f}x ({min(shares):.3f}-{max(shares):.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("adapted", type=Path)
    add("plain", type=Path)
    add("--case", nargs="+", action="append", required=True, help="NAME TEST_PREFIX [MERGED]")
    add("--from", dest="source", default="en")
    add("--to", dest="target", default="de")
    add("--only", choices=["quality", "speed"])
    add("--limit", type=console.positive, help="test lines to score (default: all)")
    add("--rounds", type=console.positive, default=3)
    add("--sentences", type=console.positive, default=12, help="timed one at a time")
    add("--batch", type=console.positive, default=32, help="timed together")
    options = parser.parse_args()
    if options.only != "speed":
        heads = ["adapter", "BLEU base", "BLEU beside", "BLEU merged", "MB"]
        print(console.table([heads, *(quality(options, *case) for case in options.case)]))
    if options.only != "quality":
        print(console.table(speed(options, [case[0] for case in options.case])))


if __name__ == "__main__":
    main()
