"""Shows that memory levels off: over many different requests, then over loading and closing.

python scripts/soak.py BUNDLE FROM TO [--engine ct2] [--requests 5000] [--cycles 20]

Exits with 1 if the last quarter of either part needs clearly more than the first half did.
"""

import argparse
import random
import string
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from statistics import median

import psutil

from edgemt import Stop, StoppedError, Translator

# The allocator's noise. In a default run, a leak of 3 KB a request or 1 MB a cycle is more.
_ALLOWED_MB = 5
_SUBJECTS = ["The doctor", "My neighbour", "A red train", "Our team", "The new window", "Nobody"]
_VERBS = ["opened", "is waiting for", "will never find", "wrote about", "has paid for", "likes"]
_OBJECTS = ["{n} files", "<b>room {n}</b>", "{word}.txt", "the {mark} sign", "{word} in May", "%s"]


def sentence(rng: random.Random) -> str:
    """With fresh numbers, words and characters, which any unbounded cache would hoard."""
    text = " ".join(map(rng.choice, (_SUBJECTS, _VERBS, _OBJECTS)))
    word = "".join(rng.choices(string.ascii_lowercase, k=6))
    mark = chr(rng.randrange(0x4E00, 0x9FFF))
    return (
        f"{text.format(n=rng.randrange(10**6), word=word, mark=mark)} on day {rng.randrange(999)}."
    )


def request(translator: Translator, pair: list[str], rng: random.Random) -> None:
    text = sentence(rng)
    match rng.randrange(50):
        case 0:
            translator.translate_batch([sentence(rng) for _ in range(8)], *pair)
        case 1:
            translator.translate(text, *pair, beam=4)
        case 2:
            next(translator.stream(f"{text} {sentence(rng)}", *pair))  # Left unfinished.
        case 3:
            with suppress(StoppedError):
                translator.translate(text, *pair, stop=Stop(0.003))
        case _:
            translator.translate(text, *pair)


def levels_off(name: str, count: int, step: Callable[[], None]) -> bool:
    process, sizes_mb = psutil.Process(), []
    for done in range(1, count + 1):
        step()
        sizes_mb.append(process.memory_info().rss / 1e6)
        if done % max(1, count // 10) == 0:
            print(f"{name}: {sizes_mb[-1]:.1f} MB after {done}", flush=True)
    growth_mb = median(sizes_mb[3 * count // 4 :]) - max(sizes_mb[: count // 2 + 1])
    is_level = growth_mb <= _ALLOWED_MB
    print(f"{name}: {'level' if is_level else 'GROWING'} ({growth_mb:+.1f} MB)")
    return is_level


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("bundle")
    parser.add_argument("pair", nargs=2, metavar="CODE")
    parser.add_argument("--engine")
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--cycles", type=int, default=20)
    arguments, rng = parser.parse_args(), random.Random(0)
    opened = partial(Translator, arguments.bundle, engine=arguments.engine, threads=2)

    def cycle() -> None:
        with opened() as translator:
            translator.translate(sentence(rng), *arguments.pair)
            translator.translate_batch([sentence(rng) for _ in range(12)], *arguments.pair)

    with opened() as translator:
        step = partial(request, translator, arguments.pair, rng)
        requests_level = levels_off("requests", arguments.requests, step)
    cycles_level = levels_off("cycles", arguments.cycles, cycle)
    return 0 if requests_level and cycles_level else 1


if __name__ == "__main__":
    sys.exit(main())
