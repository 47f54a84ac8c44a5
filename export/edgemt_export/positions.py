"""The position tables that checkpoints leave out."""

import numpy as np

from edgemt.engines.base import Floats, Ids


def sinusoid(first: int, count: int, width: int, fairseq: bool) -> Floats:
    """All sines, then all cosines. An odd width gets one more sine, or in fairseq a zero."""
    sines, steps = (width // 2, width // 2 - 1) if fairseq else (width - width // 2, width / 2)
    angles = np.arange(first, first + count)[:, None] * 10000.0 ** (-np.arange(sines) / steps)
    table = np.concatenate([np.sin(angles), np.cos(angles[:, : width // 2])], axis=1)
    return np.pad(table, [(0, 0), (0, width - table.shape[1])]).astype(np.float32)


def relative_buckets(buckets: int, max_distance: int, both_ways: bool) -> Ids:
    """T5's bucket for each offset of key from query, from -max_distance to max_distance."""
    offsets = np.arange(-max_distance, max_distance + 1)
    if both_ways:
        buckets //= 2
    distances = np.abs(offsets) if both_ways else np.maximum(-offsets, 0)
    exact = buckets // 2
    ratios = np.maximum(distances, 1) / exact
    spread = np.log(ratios) / np.log(max_distance / exact) * (buckets - exact)
    # Some distances fall right on the edge of a bucket.
    far = np.minimum(exact + np.floor(spread + 1e-5).astype(np.int64), buckets - 1)
    found: Ids = np.where(distances < exact, distances, far) + buckets * (both_ways & (offsets > 0))
    return found
