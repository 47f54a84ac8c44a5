"""What an epoch holds, in an order that the seed alone decides."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edgemt_trainer.codec import Example
from edgemt_trainer.options import Training
from edgemt_trainer.task import Task
from edgemt_trainer.training.batches import Batch, Batcher

# In a curriculum, a batch may come this share of the epoch later than its length says.
_CURRICULUM_SLACK = 1 / 3


@dataclass(frozen=True, slots=True)
class Share:
    """Each epoch takes the next `count` of `examples`, going round."""

    examples: Sequence[Example]
    count: int


@dataclass(frozen=True, slots=True)
class Blend:
    """An epoch runs through the stages. Within one, the shares are shuffled together."""

    stages: Sequence[Sequence[Share]]
    curriculum: bool = False

    @property
    def epoch_pairs(self) -> int:
        return sum(share.count for stage in self.stages for share in stage)

    def batches(self, batcher: Batcher, seed: int) -> Iterator[Batch]:
        """Without end."""
        chance = random.Random(seed)
        stages = [
            [(itertools.cycle(share.examples), share.count) for share in stage]
            for stage in self.stages
        ]
        for epoch in itertools.count():
            for stage in stages:
                drawn = [item for pool, count in stage for item in itertools.islice(pool, count)]
                chance.shuffle(drawn)
                batches = batcher.plan(drawn)
                if self.curriculum and not epoch:
                    slack = len(batches) * _CURRICULUM_SLACK
                    places = [(at + chance.uniform(0, slack), at) for at in range(len(batches))]
                    batches = [batches[at] for _, at in sorted(places)]
                else:
                    chance.shuffle(batches)
                yield from batches


def blend_of(task: Task, options: Training) -> Blend:
    synthetic = task.examples("synthetic")
    main = task.examples("train") + ([] if options.alternate else synthetic)
    shares = tempered([main, *(other.train for other in task.further)], options.temperature)
    if general := task.examples("mix"):
        odds = options.mix_share / (1 - options.mix_share)
        shares.append(Share(general, round(odds * sum(share.count for share in shares))))
    first = [[Share(synthetic, len(synthetic))]] if options.alternate else []
    return Blend([*first, shares], options.curriculum)


def tempered(pools: Sequence[Sequence[Example]], temperature: float) -> list[Share]:
    """As many examples as the pools hold together, in proportion to size ** (1 / temperature)."""
    weights = [len(pool) ** (1 / temperature) for pool in pools]
    each = sum(map(len, pools)) / sum(weights)
    return [Share(pool, round(each * weight)) for pool, weight in zip(pools, weights, strict=True)]
