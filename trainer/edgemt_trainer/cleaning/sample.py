"""A sample of bounded size, from which the filters learn what is usual in a corpus."""

import heapq
from collections.abc import Iterable

from edgemt.formats.pairs import Pair
from edgemt_trainer.cleaning.rules import fingerprint

_MAX_PAIRS = 60_000
_MAX_PAIR_BYTES = 4000
# Aligning a pair costs the product of its lengths. This is about 40,000 pairs of news.
_MAX_COST = 800_000_000


def take_sample(pairs: Iterable[Pair]) -> tuple[list[Pair], int]:
    """Distinct pairs in an order that looks random, and how many pairs there were in all.

    Those with the highest fingerprints are taken, so the corpus's order makes no difference.
    """
    heap: list[tuple[int, int, Pair]] = []
    taken: set[Pair] = set()
    total = spent = floor = 0
    for pair in pairs:
        total += 1
        if (key := fingerprint(pair)) <= floor or pair in taken:
            continue
        source_bytes, target_bytes = (len(text.encode()) for text in pair)
        if source_bytes + target_bytes > _MAX_PAIR_BYTES:
            continue
        heapq.heappush(heap, (key, source_bytes * target_bytes, pair))
        taken.add(pair)
        spent += source_bytes * target_bytes
        while len(heap) > _MAX_PAIRS or spent > _MAX_COST:
            floor, cost, dropped = heapq.heappop(heap)
            taken.remove(dropped)
            spent -= cost
    return [pair for *_, pair in sorted(heap)], total
