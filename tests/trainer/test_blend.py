import itertools
from types import SimpleNamespace

from edgemt_trainer.codec import Example
from edgemt_trainer.options import Training
from edgemt_trainer.training.batches import Batcher
from edgemt_trainer.training.blend import Blend, Share, blend_of, tempered


def numbered(numbers):
    return [Example([number], [0]) for number in numbers]


def batches(blend, count, pairs=100):
    batcher = Batcher(pairs=pairs, tokens=0, start=0, pad=0, forced=0)
    return list(itertools.islice(blend.batches(batcher, seed=0), count))


def numbers(roles, count, **given):
    task = SimpleNamespace(examples=lambda role: numbered(roles.get(role, ())), further=[])
    options = Training(model="", source="en", target="de", train=(), output=None, **given)
    found = batches(blend_of(task, options), count)
    return [sorted(example.source[0] for example in batch) for batch in found]


def test_each_epoch_blends_in_fresh_general_pairs():
    assert numbers({"train": range(6), "mix": range(10, 20)}, 2) == [
        [0, 1, 2, 3, 4, 5, 10, 11],
        [0, 1, 2, 3, 4, 5, 12, 13],
    ]


def test_synthetic_pairs_are_mixed_in_or_take_turns():
    roles = {"train": [0, 1], "synthetic": [8, 9]}
    assert numbers(roles, 1) == [[0, 1, 8, 9]]
    assert numbers(roles, 4, synthetic=("made",), alternate=True) == [[8, 9], [0, 1]] * 2


def test_temperature_evens_out_the_directions():
    pools = [numbered(range(900)), numbered(range(100))]
    assert [share.count for share in tempered(pools, 1)] == [900, 100]
    assert [share.count for share in tempered(pools, 2)] == [750, 250]  # As 30 to 10.


def test_a_curriculum_orders_only_the_first_epoch():
    examples = [Example([0], [0] * length) for length in range(1, 91)]
    found = batches(Blend([[Share(examples, 90)]], curriculum=True), 180, pairs=1)
    lengths = [len(batch[0].target) for batch in found]
    assert sorted(lengths[:90]) == list(range(1, 91))
    assert max(lengths[:15]) < min(lengths[75:90])
    assert max(lengths[90:105]) > min(lengths[165:])
