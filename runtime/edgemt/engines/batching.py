"""Groups sentences of similar length, so that little work goes into padding."""

from collections.abc import Sequence
from itertools import groupby

# Very short sources still fill a row of every matrix product, and a row of logits.
_MIN_TOKENS = 32
# Room for padding, so that a small job makes one batch for each worker and no scrap besides.
_PADDING = 1.3


def plan_batches(
    lengths: Sequence[int], *, kinds: Sequence[tuple[int, ...]], max_tokens: int, workers: int
) -> list[list[int]]:
    """Indices into `lengths`, longest first, so that workers end on short batches together.

    A batch holds one kind and, unless it is a single sentence, at most `max_tokens` with padding.
    """
    costs = [max(length, _MIN_TOKENS) for length in lengths]
    budget = min(max_tokens, sum(costs) / workers * _PADDING) if workers > 1 else max_tokens
    order = sorted(range(len(lengths)), key=lambda index: (kinds[index], -lengths[index]))
    batches: list[list[int]] = []
    for _, indices in groupby(order, key=kinds.__getitem__):
        room = 0
        for index in indices:
            if not room:
                batches.append([])
                room = max(1, int(budget // costs[index]))
            batches[-1].append(index)
            room -= 1
    return batches
